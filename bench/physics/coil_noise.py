"""The noise of measured k-space: its covariance between the coils, and its level.

Even the outermost samples hold signal. But small, fully sampled patches of k-space span a space of few dimensions, as
in ESPIRiT, and what lies outside that space is noise alone. Marchenko and Pastur's law tells the two apart, as in
Veraart et al., NeuroImage 2016. A mask of scattered points has such patches only at its centre, where strong signal
leaks into them, so `bench.physics.unexplained` gives a second opinion on the level. Signal only raises an estimate,
so the lower is taken.
"""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.physics.masks import frequency_radius
from bench.physics.unexplained import unexplained_level
from bench.physics.virtual_coils import USUAL_COILS, mix, virtual_coils

LEAST_NOISE = 1e-6  # of the image's peak; a measured scan is never taken for a noiseless one
OUTERMOST, FARTHEST = 0.05, 0.01  # the shares of the samples that give a first covariance, and a first level
INDEPENDENT = 1e-8  # of the strongest coil's power; a weaker combination of coils shows that some copy others
FEWEST_VALUES = 200  # of those, for a steady median
WIDEST_PATCH = 6
PATCH_VALUES = 300  # with many coils a patch is narrowed to hold at most these
FEWEST_PATCHES, MOST_PATCHES = 100, 2000
QUIET = 0.7  # the share of the patches that is used; in the strongest, motion and flow pass for noise
LEAST_NULL_SHARE = 0.15  # of a patch's dimensions; with fewer, signal leaks into them
ROUNDS, MOST_ROUNDS = 3, 6  # of whitening: in a row that must find white noise, and in all
CLEARLY_LOWER = 0.85  # a second estimate replaces the first below this share of it, which chance does not reach
MOST_SLICES = 3
SAMPLES_A_COIL = 10  # a shorter noise scan is not used


class Noise(NamedTuple):
    """The covariance of a sample's coils is ``2 level² shape``, and ``shape`` has a mean diagonal of 1.

    The sources say, in words, where each came from. A shape with no source is the identity.
    """

    shape: Tensor
    level: float
    shape_source: str | None
    level_source: str


def _outermost(k: Tensor, share: float) -> Tensor:
    """The measured samples (coils, n) that lie farthest from the centre."""
    measured = (k != 0).any(0)
    radius = torch.from_numpy(frequency_radius((k.shape[1], k.shape[2]))) * measured
    total = int(measured.sum())
    count = max(round(share * total), min(FEWEST_VALUES, math.ceil(total / 5)))
    return k.flatten(1)[:, radius.flatten().topk(count).indices].to(torch.complex128)


def _corners(k: Tensor, width: int) -> Tensor:
    """The top left corners (n, 2) of the fully sampled squares."""
    return (F.avg_pool2d((k != 0).any(0)[None].float(), width, 1)[0] == 1).nonzero()


def _is_scattered(k: Tensor) -> bool:
    """Whether the fully sampled squares all lie near the centre. Under a mask of lines they reach along the readout."""
    corners = _corners(k, min(4, *k.shape[1:]))
    return not len(corners) or bool((corners.amax(0) - corners.amin(0) < 0.4 * torch.tensor(k.shape[1:])).all())


def _patches(k: Tensor, width: int) -> Tensor:
    """The quieter of the fully sampled patches, (patches, coils, width²)."""
    corners = _corners(k, width)
    rows, columns = corners[:: max(1, math.ceil(len(corners) / MOST_PATCHES))].T
    patches = k.unfold(1, width, 1).unfold(2, width, 1)[:, rows, columns].flatten(2).transpose(0, 1)
    energies = torch.view_as_real(patches).square().sum((1, 2, 3))
    return patches[energies.argsort()[: round(QUIET * len(patches))]].to(torch.complex128)


def _power(matrix: Tensor, exponent: float) -> Tensor:
    values, vectors = torch.linalg.eigh(matrix)
    return vectors * values.clamp_min(1e-12 * values[-1]) ** exponent @ vectors.mH


def _outside_signal(patches: Tensor) -> tuple[Tensor, bool]:
    """The coils' covariance in the patches' weakest dimensions, and whether those look like white noise alone."""
    count, coils, points = patches.shape
    flat = patches.flatten(1)
    values, vectors = torch.linalg.eigh(flat.T @ flat.conj())
    # If the lowest `null` eigenvalues are noise, they are those of a random matrix of `null` by `free` entries.
    null = torch.arange(1, len(values) + 1)
    free = (count - len(values) + null).clamp_min(1)
    variance = values.cumsum(0) / (null * free)
    is_noise = (values <= 1.1 * variance * (free.sqrt() + null.sqrt()) ** 2) & (free >= FEWEST_PATCHES / 2)
    size = int((null * is_noise).max())
    is_white = size >= LEAST_NULL_SHARE * len(values) and bool(variance[size - 1] > 0)
    if not is_white:
        size = max(coils, len(values) // 2)
    basis = vectors[:, :size].reshape(coils, points, size)
    found = (basis * values[:size]).flatten(1) @ basis.flatten(1).mH / free[size - 1]
    to_white = _power(basis.flatten(1) @ basis.flatten(1).mH, -0.5)  # some coils have more room than others
    return to_white @ found @ to_white, is_white


def _from_patches(k: Tensor) -> Tensor | None:
    """One slice's covariance. The outermost samples give a first whitening, and each round improves on it."""
    width = min(WIDEST_PATCH, max(2, math.isqrt(PATCH_VALUES // len(k))), *k.shape[1:])
    patches, outermost = _patches(k, width), _outermost(k, OUTERMOST)
    if len(patches) < FEWEST_PATCHES:
        return None
    values, vectors = torch.linalg.eigh(outermost @ outermost.mH)
    is_independent = values > INDEPENDENT * values[-1]
    colouring = (vectors * values.abs().sqrt())[:, is_independent]
    white_rounds = 0
    for _ in range(MOST_ROUNDS):
        left, is_white = _outside_signal(torch.linalg.pinv(colouring) @ patches)
        if not left.diagonal().real.sum() > 0:  # there is no noise at all
            return None
        colouring = colouring @ _power(left, 0.5)
        white_rounds = white_rounds + 1 if is_white else 0
        if white_rounds == ROUNDS:
            return colouring @ colouring.mH
    return None


def _from_tiles(slices: Sequence[Tensor], shape: Tensor, guess: float) -> float:
    """The level in the strongest whitened coils, which are those that a network sees; infinite if nothing shows it."""
    virtual, levels = virtual_coils(slices, shape, guess, USUAL_COILS), []
    for k in slices:
        white = mix(virtual.forward, k)
        powers = torch.view_as_real(white).square().sum((1, 2, 3))
        levels.append(unexplained_level(white[powers > INDEPENDENT * powers.max()], guess * virtual.noise_gain))
    found = [level / virtual.noise_gain for level in levels if level is not None]
    return statistics.median(found) if found else math.inf


def _shape_of(covariance: Tensor) -> Tensor:
    """With a mean diagonal of 1. Small eigenvalues are raised, so that whitening never blows a direction up."""
    values, vectors = torch.linalg.eigh(covariance)
    values = values.clamp_min(max(0.05 * float(values[len(values) // 2]), 1e-4 * float(values[-1])))
    return vectors * (values / values.mean()) @ vectors.mH


def noise_of(slices: Sequence[Tensor], noise_scan: Tensor | None = None) -> Noise:
    """The noise of a volume, from some of its centred slices (coils, H, W).

    A ``noise_scan``, (coils, n), gives the shape alone, since its bandwidth and gain need not be the scan's.
    """
    outermost = torch.cat([_outermost(k, FARTHEST) for k in slices], 1)
    by_coil = outermost.abs().median(1).values / math.sqrt(2 * math.log(2))
    ceiling = float(by_coil.square().mean().sqrt())
    noise = Noise(torch.eye(len(by_coil), dtype=torch.complex128), ceiling, None, "the outermost samples")

    chosen = slices[:: math.ceil(len(slices) / MOST_SLICES)]
    if found := [covariance for covariance in map(_from_patches, chosen) if covariance is not None]:
        covariance, source = torch.stack(found).mean(0), "fully sampled patches of k-space"
        level = math.sqrt(float(covariance.diagonal().real.mean()) / 2)
        # A level above the ceiling shows that signal leaked into the patches, and so into their shape too.
        if level < (ceiling if _is_scattered(slices[0]) else 2 * ceiling):
            noise = noise._replace(shape=_shape_of(covariance), shape_source=source)
        if noise.shape_source and CLEARLY_LOWER * level < ceiling:
            noise = noise._replace(level=level, level_source=source)

    if noise_scan is not None and noise_scan.shape[1] >= SAMPLES_A_COIL * len(noise_scan) and noise_scan.any():
        samples = noise_scan.to(torch.complex128) / noise_scan.abs().max()
        noise = noise._replace(shape=_shape_of(samples @ samples.mH), shape_source="the noise scan")

    floor = ceiling / 4  # for images whose background was blanked, and so shows no noise
    if (from_tiles := _from_tiles(chosen, noise.shape, max(noise.level, floor))) < CLEARLY_LOWER * noise.level:
        noise = noise._replace(level=from_tiles, level_source="the samples that no image explains")
    return noise._replace(level=max(noise.level, floor))
