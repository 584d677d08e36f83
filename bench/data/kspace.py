"""Files of measured k-space, each as centred complex slices with the reference that they are scored against."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from bench.data.axes import in_order, kspace_axes
from bench.data.cards import Arrangement
from bench.data.formats import check_size, is_fastmri, is_matlab, open_fastmri, read_array, reading
from bench.data.intensities import is_kspace
from bench.data.spectra import central_crop, centred, is_fully_sampled, root_sum_of_squares, transform
from bench.errors import UsageError
from bench.limits import MOST_COILS

# What the axes longer than 1 stand for, by their number, where a card does not say.
ARRAY_AXES = {2: "hw", 3: "chw", 4: "schw"}
MATLAB_AXES = {2: "hw", 3: "hwc", 4: "hwcs"}
NO_REFERENCE = "so there is nothing to score against; pass only fully sampled scans, or use 'bench reconstruct'"


@dataclass(frozen=True)
class KSpaceFile:
    """``references`` is (slices, h, w), on the scale of the k-space. ``mask`` is the file's own, (H, W).

    ``slices`` is (slices, coils, H, W). It is None for fastMRI's large files, which are read a slice at a time.
    """

    path: Path
    references: np.ndarray
    slices: np.ndarray | None = None
    mask: np.ndarray | None = None
    is_fully_sampled: bool = True

    @classmethod
    def of(cls, path: Path, slices: np.ndarray) -> Self:
        """Fully sampled ``slices`` that are held in memory."""
        return cls(path, np.stack([root_sum_of_squares(k) for k in slices]), slices)

    def kspace(self, index: int) -> np.ndarray:
        """One slice, (coils, H, W)."""
        if self.slices is not None:
            return self.slices[index]
        k, reference = _fastmri_slice(self.path, index), self.references[index]
        if self.is_fully_sampled:
            error = central_crop(root_sum_of_squares(k), reference.shape) - reference
            if abs(error).max() > 0.01 * reference.max():
                raise UsageError(
                    f"{self.path}: the reference of slice {index} is not the magnitude of its k-space under the "
                    "centred orthonormal FFT; correct it, or remove it from the file"
                )
        return k


def _fastmri_slice(path: Path, index: int) -> np.ndarray:
    with reading(path), open_fastmri(path) as file:
        k = file["kspace"][index]
        if not np.isfinite(k).all():
            raise ValueError("it holds NaN or infinite values")
    return k.reshape(-1, *k.shape[-2:])


def _own_mask(stored: Any, size: tuple[int, ...]) -> np.ndarray:
    """fastMRI stores one entry for each column."""
    mask = np.squeeze(stored[()]) != 0
    if mask.shape not in (size, size[1:]):
        raise ValueError(f"its mask has shape {stored.shape}, and its slices {size}")
    return np.broadcast_to(mask, size).copy()


def _read_fastmri(path: Path) -> KSpaceFile:
    with reading(path), open_fastmri(path) as file:
        kspace = file["kspace"]
        if kspace.ndim not in (3, 4) or kspace.dtype.kind != "c":
            raise ValueError(f"its kspace is {kspace.dtype} {kspace.shape}; it must be complex (slices, [coils,] H, W)")
        check_size(kspace.shape[1:])
        size = kspace.shape[-2:]
        mask = _own_mask(file["mask"], size) if "mask" in file else None
        is_full = is_fully_sampled(kspace[len(kspace) // 2])
        stored = file.get("reconstruction_rss")
        if kspace.ndim == 3:
            stored = file.get("reconstruction_esc", stored)
        if stored is not None:
            check_size(stored.shape)
            if stored.ndim != 3 or len(stored) != len(kspace):
                raise ValueError(f"its reference has shape {stored.shape}, and its kspace {kspace.shape}")
            references = central_crop(stored[()], size)
        elif is_full:
            references = np.stack([root_sum_of_squares(k) for k in kspace])
        else:
            raise ValueError(f"it is undersampled and holds no reference, as fastMRI's test files, {NO_REFERENCE}")
        if not is_full and mask is None:
            raise ValueError("it is undersampled, and holds no array named mask")
        if not np.isfinite(references).all():
            raise ValueError("it holds NaN or infinite values")
    return KSpaceFile(path, references, None, mask, is_full)


def _read_array(path: Path, how: Arrangement) -> KSpaceFile:
    stored, axes = read_array(path, how.key), how.axes
    if axes is None and path.suffix.lower() != ".cfl":
        axes = (MATLAB_AXES if is_matlab(path) else ARRAY_AXES).get(stored.squeeze().ndim)
    if not np.iscomplexobj(stored) and "r" not in (axes or ""):
        raise UsageError(f"{path} holds real numbers, and k-space is complex; images go into a suite such as mri_noisy")
    letters = kspace_axes(stored.shape, axes, path)
    if "x" in letters:
        raise UsageError(
            f"{path} has three spatial axes; name the one of slices in a card (docs/raw.md), or use 'bench reconstruct'"
        )
    slices = in_order(stored, letters, "schw")[: how.slices]
    _, coils, height, width = slices.shape
    if coils > min(height, width, MOST_COILS):
        raise UsageError(f"{path} would have {coils} coils of {height}x{width}; name its axes in a card (docs/raw.md)")
    if how.coil_images:
        slices = transform(slices)
    elif not is_kspace(slices[len(slices) // 2]):
        raise UsageError(f"{path} does not look like k-space; if it holds coil images, say so in a card (docs/raw.md)")
    slices = centred(slices / abs(slices).max()).astype(np.complex64)  # any scale must survive float32
    if not all(is_fully_sampled(k) for k in slices if k.any()):
        raise UsageError(f"{path} is undersampled, {NO_REFERENCE}")
    return KSpaceFile.of(path, slices)


def read_kspace(path: Path, how: Arrangement) -> KSpaceFile:
    """A fastMRI file, a BART file, or a complex array in any other format."""
    return _read_fastmri(path) if is_fastmri(path, how.key) else _read_array(path, how)
