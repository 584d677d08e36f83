"""The noise of measured k-space: its covariance between the coils, and its level.

Even the outermost samples hold signal. But small, fully sampled patches of k-space span a space of few dimensions, as
in ESPIRiT, and what lies outside that space is noise alone. Marchenko and Pastur's law tells the two apart, as in
Veraart et al., NeuroImage 2016.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.physics.masks import frequency_radius

OUTERMOST = 0.05  # the share of the samples that count as outermost
FEWEST_VALUES = 200  # of those, for a steady median
WIDEST_PATCH = 6
PATCH_VALUES = 300  # with many coils a patch is narrowed to hold at most these
FEWEST_PATCHES, MOST_PATCHES = 100, 2000
QUIET = 0.7  # the share of the patches that is used; in the strongest, motion and flow pass for noise
LEAST_NULL_SHARE = 0.15  # of a patch's dimensions; with fewer, signal leaks into them
ROUNDS = 3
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


def _outermost(k: Tensor) -> Tensor:
    """The measured samples (coils, n) that lie farthest from the centre."""
    measured = (k != 0).any(0)
    radius = torch.from_numpy(frequency_radius((k.shape[1], k.shape[2]))) * measured
    total = int(measured.sum())
    count = max(round(OUTERMOST * total), min(FEWEST_VALUES, math.ceil(total / 5)))
    return k.flatten(1)[:, radius.flatten().topk(count).indices].to(torch.complex128)


def _patches(k: Tensor, width: int) -> Tensor:
    """The quieter of the fully sampled patches, (patches, coils, width²)."""
    is_whole = F.avg_pool2d((k != 0).any(0)[None].float(), width, 1)[0] == 1
    corners = is_whole.nonzero()
    rows, columns = corners[:: max(1, math.ceil(len(corners) / MOST_PATCHES))].T
    patches = k.unfold(1, width, 1).unfold(2, width, 1)[:, rows, columns].flatten(2).transpose(0, 1)
    energies = torch.view_as_real(patches).square().sum((1, 2, 3))
    return patches[energies.argsort()[: round(QUIET * len(patches))]].to(torch.complex128)


def _power(matrix: Tensor, exponent: float) -> Tensor:
    values, vectors = torch.linalg.eigh(matrix)
    return vectors * values.clamp_min(1e-12 * values[-1]) ** exponent @ vectors.mH


def _outside_signal(patches: Tensor) -> Tensor | None:
    """The coils' covariance outside the patches' signal, if their noise is nearly white; None if no room is left."""
    count, coils, points = patches.shape
    flat = patches.flatten(1)
    values, vectors = torch.linalg.eigh(flat.T @ flat.conj())
    # If the lowest `null` eigenvalues are noise, they are those of a random matrix of `null` by `free` entries.
    null = torch.arange(1, len(values) + 1)
    free = (count - len(values) + null).clamp_min(1)
    variance = values.cumsum(0) / (null * free)
    is_noise = (values <= 1.1 * variance * (free.sqrt() + null.sqrt()) ** 2) & (free >= FEWEST_PATCHES / 2)
    size = int((null * is_noise).max())
    if size < LEAST_NULL_SHARE * len(values) or not variance[size - 1] > 0:
        return None
    basis = vectors[:, :size].reshape(coils, points, size)
    found = (basis * values[:size]).flatten(1) @ basis.flatten(1).mH / free[size - 1]
    to_white = _power(basis.flatten(1) @ basis.flatten(1).mH, -0.5)  # some coils have more room than others
    return to_white @ found @ to_white


def _from_patches(k: Tensor) -> Tensor | None:
    """One slice's covariance. The outermost samples give a first whitening, and each round improves on it."""
    width = min(WIDEST_PATCH, max(2, math.isqrt(PATCH_VALUES // len(k))), *k.shape[1:])
    patches, outermost = _patches(k, width), _outermost(k)
    if len(patches) < FEWEST_PATCHES:
        return None
    values, vectors = torch.linalg.eigh(outermost @ outermost.mH)
    is_independent = values > 1e-8 * values[-1]  # a coil may be a copy, or a combination, of others
    colouring = (vectors * values.abs().sqrt())[:, is_independent]
    for _ in range(ROUNDS):
        left = _outside_signal(torch.linalg.pinv(colouring) @ patches)
        if left is None:
            return None
        colouring = colouring @ _power(left, 0.5)
    return colouring @ colouring.mH


def _shape_of(covariance: Tensor) -> Tensor:
    """With a mean diagonal of 1. Small eigenvalues are raised, so that whitening never blows a direction up."""
    values, vectors = torch.linalg.eigh(covariance)
    values = values.clamp_min(max(0.05 * float(values[len(values) // 2]), 1e-4 * float(values[-1])))
    return vectors * (values / values.mean()) @ vectors.mH


def noise_of(slices: Sequence[Tensor], noise_scan: Tensor | None = None) -> Noise:
    """The noise of a volume, from some of its centred slices (coils, H, W).

    A ``noise_scan``, (coils, n), gives the shape alone, since its bandwidth and gain need not be the scan's.
    """
    outermost = torch.cat([_outermost(k) for k in slices], 1)
    by_coil = outermost.abs().median(1).values / math.sqrt(2 * math.log(2))
    ceiling = float(by_coil.square().mean().sqrt())
    noise = Noise(torch.eye(len(by_coil), dtype=torch.complex128), ceiling, None, "the outermost samples")

    chosen = slices[:: math.ceil(len(slices) / MOST_SLICES)]
    if found := [covariance for covariance in map(_from_patches, chosen) if covariance is not None]:
        covariance, source = torch.stack(found).mean(0), "fully sampled patches of k-space"
        level = math.sqrt(float(covariance.diagonal().real.mean()) / 2)
        if level < 2 * ceiling:  # or else the patches were taken for noise with their signal
            noise = noise._replace(shape=_shape_of(covariance), shape_source=source)
        if level < ceiling:  # the floor is for images whose background was blanked, and so shows no noise
            noise = noise._replace(level=max(level, ceiling / 4), level_source=source)

    if noise_scan is not None and noise_scan.shape[1] >= SAMPLES_A_COIL * len(noise_scan) and noise_scan.any():
        samples = noise_scan.to(torch.complex128) / noise_scan.abs().max()
        noise = noise._replace(shape=_shape_of(samples @ samples.mH), shape_source="the noise scan")
    return noise
