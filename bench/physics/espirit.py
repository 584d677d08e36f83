"""Coil maps from the fully sampled centre of k-space: ESPIRiT (Uecker et al., Magn Reson Med 2014)."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.errors import UsageError
from bench.physics.fourier import frequencies

SMALLEST_CALIBRATION, LARGEST_CALIBRATION = 4, 24  # points along each axis
KERNEL = 6
THRESHOLD = 0.001  # of the largest squared singular value, as in BART
NARROW_THRESHOLD = 0.0001  # for a smaller calibration region, whose few patches hold the maps' detail more weakly
NOISE_MARGIN = 1.2  # singular vectors of noise are never kept, even above the threshold
BRIGHT = 0.1  # of the low-resolution image's peak; the first set is never cropped above it
ITERATIONS = {1: 10, 2: 30}  # by the number of sets; the first set starts near its answer
CROP = 0.8  # a set of maps is zero where its eigenvalue is lower
FOLDED = 0.9  # the second eigenvalue of a pixel that holds two places of the body
GRID = 64  # maps are smooth, so they are found at this many points along each axis and interpolated


def calibration_region(mask: Tensor) -> tuple[slice, slice]:
    """The rows and columns of a fully sampled rectangle at the centre of an (H, W) mask, of at most 24x24 points.

    It grows from the centre by a row and a column in turn, on whichever side is sampled.
    """
    sampled = (mask != 0).cpu().numpy()
    region = [slice(length // 2, length // 2 + 1) for length in sampled.shape]
    for attempt in range(4 * LARGEST_CALIBRATION):
        axis, is_after = attempt % 2, attempt // 2 % 2
        start, stop = region[axis].start, region[axis].stop
        start, stop = (start, stop + 1) if is_after else (start - 1, stop)
        grown = [slice(start, stop), region[1]] if axis == 0 else [region[0], slice(start, stop)]
        fits = start >= 0 and stop <= sampled.shape[axis] and stop - start <= LARGEST_CALIBRATION
        if fits and sampled[tuple(grown)].all():
            region = grown
    height, width = sampled[tuple(region)].shape
    if min(height, width) < SMALLEST_CALIBRATION:
        raise UsageError(
            f"the centre of k-space is fully sampled over {height}x{width} points, and coil maps need "
            f"{SMALLEST_CALIBRATION}x{SMALLEST_CALIBRATION}; use a mask with a larger centre, or a higher ratio"
        )
    return region[0], region[1]


def _waves(places: Tensor, offsets: Tensor) -> Tensor:
    """The matrix that takes k-space at ``offsets`` from its centre to the image at ``places``, in fields of view."""
    return torch.exp(2j * torch.pi * places[:, None] * offsets.to(places.device))


def low_resolution(k: Tensor, rows: slice, columns: slice, places: Sequence[Tensor] | None = None) -> Tensor:
    """The coil images of the calibration region alone, under a Hann window: at all pixels, or at some ``places``."""
    places = places or [frequencies(length, k.device) for length in k.shape[1:]]
    transforms = []
    for part, length, place in zip((rows, columns), k.shape[1:], places, strict=True):
        offsets = torch.arange(length)[part] - length // 2
        window = torch.hann_window(len(offsets) + 2, periodic=False, device=k.device)[1:-1]
        transforms.append(_waves(place, offsets) * window / length**0.5)
    return transforms[0] @ k[:, rows, columns] @ transforms[1].T


def norms(vectors: Tensor, axis: int = 0) -> Tensor:
    """The norms of complex vectors. It is many times faster than ``vector_norm`` along an outer axis."""
    return (vectors.real.square() + vectors.imag.square()).sum(axis).sqrt()


def turn_to_real(maps: Tensor, smooth: Tensor) -> Tensor:
    """The phase factors (sets, 1, H, W) for ``maps`` that make each set's image of the coil images ``smooth`` real."""
    seen = (maps.conj() * smooth).sum(1, keepdim=True)
    return torch.where(seen == 0, 1, seen.sgn())


def _projection_kernel(centre: Tensor, noise: float, threshold: float) -> Tensor:
    """The convolution (coils, coils, h, w) that projects each patch of k-space onto the span of those in ``centre``."""
    height, width = (min(KERNEL, (n + 1) // 2) for n in centre.shape[1:])
    patches = centre.unfold(1, height, 1).unfold(2, width, 1).permute(0, 3, 4, 1, 2).flatten(3).flatten(0, 2)
    values, vectors = torch.linalg.eigh(patches @ patches.mH)
    of_noise = 2 * noise**2 * (patches.shape[0] ** 0.5 + patches.shape[1] ** 0.5) ** 2  # the most that noise gives
    span = vectors[:, values >= values[-1] * min(1, max(threshold, NOISE_MARGIN * of_noise / float(values[-1])))]
    projection = (span @ span.mH).reshape(len(centre), height, width, len(centre), height, width)
    kernel = centre.new_zeros(len(centre), len(centre), 2 * height - 1, 2 * width - 1)
    for row in range(height):
        for column in range(width):
            kernel[:, :, row : row + height, column : column + width] += projection[:, row, column].flip(-2, -1)
    return kernel / (height * width)


def _orthonormal(vectors: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """Gram and Schmidt's process at each pixel of some (coils, ...): the unit vectors, and their former lengths."""
    units: list[Tensor] = []
    lengths = []
    for vector in vectors:
        for earlier in units:
            vector = vector - earlier * (earlier.conj() * vector).sum(0)
        lengths.append(norms(vector))
        units.append(vector * (1 / lengths[-1].clamp_min(1e-12)))
    return torch.stack(units), torch.stack(lengths)


def _coarse(
    k: Tensor, rows: slice, columns: slice, noise: float, sets: int, threshold: float = THRESHOLD
) -> tuple[Tensor, Tensor, Tensor]:
    """From the first pixel to the last in at most `GRID` steps: eigenvectors, eigenvalues and low-resolution images."""
    pixels = [frequencies(length, k.device) for length in k.shape[1:]]
    places = [torch.linspace(each[0], each[-1], min(GRID, len(each)), device=k.device) for each in pixels]
    kernel = _projection_kernel(k[:, rows, columns], noise, threshold)
    down, across = (_waves(p, torch.arange(n) - n // 2) for p, n in zip(places, kernel.shape[2:], strict=True))
    matrices = down @ kernel @ across.T
    smooth = low_resolution(k, rows, columns, places)
    # The second start is the same everywhere, so that the second set varies smoothly.
    second = torch.exp(1j * torch.arange(len(k), device=k.device) ** 2)[:, None, None].expand_as(smooth)
    vectors, values = _orthonormal([smooth, second][:sets])
    for _ in range(ITERATIONS[sets]):
        vectors, values = _orthonormal([(matrices * vector).sum(1) for vector in vectors])
    return vectors, values, smooth


def _stretched(vectors: Tensor, length: int) -> Tensor:
    """Interpolate (sets, coils, h, w) to (sets, coils, length, w). An eigenvector's phase is free, so it is matched."""
    before, after = vectors[:, :, :-1], vectors[:, :, 1:]
    change = after * (after.conj() * before).sum(1, keepdim=True).sgn() - before
    places = torch.linspace(0, before.shape[2], length, device=vectors.device)
    cells = places.long().clamp_max(before.shape[2] - 1)
    return before[:, :, cells] + (places - cells)[:, None] * change[:, :, cells]


def _calibration(k: Tensor, mask: Tensor, noise: float) -> tuple[Tensor, slice, slice, float]:
    """``k`` with a peak of 1 in its calibration region, that region, and the noise level in that scale."""
    rows, columns = calibration_region(mask)
    peak = k[:, rows, columns].abs().max()
    if not peak > 0:
        raise UsageError("the centre of k-space holds only zeros, so it gives no coil maps")
    return (k * (1 / peak)).to(torch.complex64), rows, columns, noise / float(peak)


def folded_share(k: Tensor, mask: Tensor, noise: float) -> float:
    """Of the energy of one slice's low-resolution image, the share that lies where a second set of maps fits too."""
    _, values, smooth = _coarse(*_calibration(k, mask, noise), sets=2)
    energy = norms(smooth).square()
    return float(energy[values[1] >= FOLDED].sum() / energy.sum())


def espirit(k: Tensor, mask: Tensor, sets: int = 1, crop: float = CROP, noise: float = 0) -> Tensor:
    """The maps (sets, coils, H, W) of one slice, from its centred k-space (coils, H, W) and its mask (H, W).

    Only `calibration_region` is read. Each set has unit norm at each pixel, or is zero where its eigenvalue is below
    ``crop``. A small region lowers the eigenvalues, so the first set stays wherever the image is bright. A set's phase
    makes its low-resolution image real and positive; with one coil, that phase is the whole map. A second set covers
    anatomy that folds over. ``noise`` is the deviation in each real component of ``k``, if that is known.
    """
    coils, height, width = k.shape
    if sets not in ITERATIONS or sets > coils:
        raise UsageError(f"sets={sets}: pass 1, or 2 if there are several coils; this scan has {coils}")
    k, rows, columns, noise = _calibration(k, mask, noise)
    smooth = low_resolution(k, rows, columns)
    if coils == 1:
        return torch.exp(1j * smooth.angle())[None]
    is_narrow = min(k[0, rows, columns].shape) < LARGEST_CALIBRATION
    vectors, values, _ = _coarse(k, rows, columns, noise, sets, NARROW_THRESHOLD if is_narrow else THRESHOLD)
    maps, _ = _orthonormal(list(_stretched(_stretched(vectors.mT, width).mT, height)))
    is_kept = F.interpolate(values[None], (height, width), mode="bilinear", align_corners=True)[0] >= crop
    brightness = norms(smooth)
    is_kept[0] |= brightness > BRIGHT * brightness.max()
    return maps * (turn_to_real(maps, smooth) * is_kept[:, None])
