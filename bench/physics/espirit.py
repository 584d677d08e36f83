"""Coil maps from the fully sampled centre of k-space: ESPIRiT (Uecker et al., Magn Reson Med 2014)."""

import torch
from torch import Tensor

from bench.errors import UsageError
from bench.physics.fourier import centred_ifft, frequencies

SMALLEST_CALIBRATION, LARGEST_CALIBRATION = 4, 24  # points along each axis
KERNEL = 6
THRESHOLD = 0.001  # of the largest squared singular value, as in BART
BRIGHT = 0.1  # of the low-resolution image's peak; the first set is never cropped above it
ITERATIONS = {1: 10, 2: 30}  # by the number of sets; the first set starts near its answer
BLOCK_VALUES = 2**19  # of the pixels' matrices that are worked on at once, so that they stay in the cache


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


def low_resolution(k: Tensor, rows: slice, columns: slice) -> Tensor:
    """The coil images of the calibration region alone, under a Hann window."""
    centre = k[:, rows, columns]
    down, across = (torch.hann_window(n + 2, periodic=False, device=k.device)[1:-1] for n in centre.shape[1:])
    tapered = torch.zeros_like(k)
    tapered[:, rows, columns] = centre * down[:, None] * across
    return centred_ifft(tapered)


def _projection_kernel(centre: Tensor) -> Tensor:
    """The convolution (coils, coils, h, w) that projects each patch of k-space onto the span of those in ``centre``."""
    height, width = (min(KERNEL, (n + 1) // 2) for n in centre.shape[1:])
    patches = centre.unfold(1, height, 1).unfold(2, width, 1).permute(0, 3, 4, 1, 2).flatten(3).flatten(0, 2)
    vectors, values, _ = torch.linalg.svd(patches, full_matrices=False)
    span = vectors[:, values**2 > THRESHOLD * values[0] ** 2]
    projection = (span @ span.mH).reshape(len(centre), height, width, len(centre), height, width)
    kernel = centre.new_zeros(len(centre), len(centre), 2 * height - 1, 2 * width - 1)
    for row in range(height):
        for column in range(width):
            kernel[:, :, row : row + height, column : column + width] += projection[:, row, column].flip(-2, -1)
    return kernel / (height * width)


def _waves(length: int, taps: int, device: torch.device) -> Tensor:
    """The matrix (length, taps) that takes a centred kernel to the image's pixels."""
    offsets = torch.arange(taps, device=device) - taps // 2
    return torch.exp(2j * torch.pi * frequencies(length, device)[:, None] * offsets)


def _leading_vectors(matrices: Tensor, starts: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Orthogonal iteration on (coils, coils, pixels): the vectors (sets, coils, pixels) and their eigenvalues."""
    vectors = starts
    for _ in range(ITERATIONS[len(starts)]):
        mapped, vectors, values = [(matrices * vector).sum(1) for vector in vectors], [], []
        for vector in mapped:
            for earlier in vectors:
                vector = vector - earlier * (earlier.conj() * vector).sum(0)
            values.append((vector.real.square() + vector.imag.square()).sum(0).sqrt())
            vectors.append(vector * (1 / values[-1].clamp_min(1e-12)))
    return torch.stack(vectors), torch.stack(values)


def espirit(k: Tensor, mask: Tensor, sets: int = 1, crop: float = 0.8) -> Tensor:
    """The maps (sets, coils, H, W) of one slice, from its centred k-space (coils, H, W) and its mask (H, W).

    Only `calibration_region` is read. Each set has unit norm at each pixel, or is zero where its eigenvalue is below
    ``crop``. A small region lowers the eigenvalues, so the first set stays wherever the image is bright. Its phase
    makes the low-resolution image real and positive; with one coil, that phase is the whole map. A second set covers
    anatomy that folds over.
    """
    coils, height, width = k.shape
    if sets not in ITERATIONS or sets > coils:
        raise UsageError(f"sets={sets}: pass 1, or 2 if there are several coils; this scan has {coils}")
    rows, columns = calibration_region(mask)
    peak = k[:, rows, columns].abs().max()
    if not peak > 0:
        raise UsageError("the centre of k-space holds only zeros, so it gives no coil maps")
    k = (k / peak).to(torch.complex64)
    smooth = low_resolution(k, rows, columns)
    if coils == 1:
        return torch.exp(1j * smooth.angle())[None]
    kernel = _projection_kernel(k[:, rows, columns])
    along_rows = kernel @ _waves(width, kernel.shape[3], k.device).T
    down = _waves(height, kernel.shape[2], k.device)
    # The second start is the same everywhere, so that the second set's phase is smooth.
    second = torch.exp(1j * torch.arange(coils, device=k.device) ** 2)[:, None]
    brightness = torch.linalg.vector_norm(smooth, dim=0)
    is_bright = brightness > BRIGHT * brightness.max()
    blocks = []
    for block in torch.arange(height).split(max(1, BLOCK_VALUES // (coils**2 * width))):
        matrices = (down[block] @ along_rows).flatten(2)
        vectors, values = _leading_vectors(matrices, [smooth[:, block].flatten(1), second][:sets])
        is_kept = values >= crop
        is_kept[0] |= is_bright[block].flatten()
        blocks.append(torch.where(is_kept[:, None], vectors, 0))
    return torch.cat(blocks, 2).reshape(sets, coils, height, width)
