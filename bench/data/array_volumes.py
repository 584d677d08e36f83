"""k-space that is stored as one array: fastMRI's, BART's, NumPy's or MATLAB's."""

from dataclasses import replace

import numpy as np

from bench import limits
from bench.data.axes import kspace_axes, lengths_of
from bench.data.encoding import ROUNDING, read_encodings
from bench.data.formats import check_size, reading
from bench.data.spectra import along, has_whole_readouts
from bench.data.stored import StoredArray, is_hdf5
from bench.data.volume import BART_SLICES, AlongReadout, Layout, Volume
from bench.errors import UsageError

FASTMRI_AXES = {3: "shw", 4: "schw"}
NARROWER = 2  # along an axis of k-space, the energy is this many times more concentrated than along the image's


def _is_fastmri(array: StoredArray) -> bool:
    return array.name == "kspace" and is_hdf5(array.path)


def _one_coil(array: StoredArray, letters: str) -> np.ndarray:
    """(x, h, w) of the first coil that holds anything, with a peak of 1."""
    with reading(array.path):
        check_size(lengths_of(array.shape, letters, "xhw"))
    for coil in range(*lengths_of(array.shape, letters, "c")):
        if (k := array.part(letters, "xhw", c=coil)).any():
            break
    if not np.isfinite(k).all():
        raise UsageError(f"{array.path}: holds NaN or infinite values")
    return k / (abs(k).max() or 1)


def _power_along(k: np.ndarray, axis: int) -> np.ndarray:
    return np.moveaxis(abs(k) ** 2, axis, 0).sum((1, 2))


def _is_spectrum(k: np.ndarray, axis: int) -> bool:
    import scipy.fft

    return bool(_power_along(k, axis).max() > NARROWER * _power_along(along(scipy.fft.ifft, k, axis), axis).max())


def _with_slices_found(array: StoredArray, letters: str) -> str:
    """One of BART's three spatial axes may hold slices: those of a 2-D scan, or of a readout that was transformed."""
    k = _one_coil(array, letters)
    for axis in range(3):
        if not _is_spectrum(k, axis):
            return "hw"[:axis] + "s" + "hw"[axis:] + letters[3:]
    return letters


def _along_readout(array: StoredArray, letters: str, shift: str | None) -> AlongReadout:
    k = _one_coil(array, letters)
    if k.any() and not has_whole_readouts((k != 0).reshape(len(k), -1)):
        raise UsageError(
            f"{array.path} holds 3-D k-space that is undersampled along x, so that is not its readout; "
            "name the fully sampled axis x, as in axes=hwxc"
        )
    is_in_corner = abs(_power_along(k, 0).argmax() - len(k) // 2) > 0.4 * len(k)
    shape = lengths_of(array.shape, letters, "xchw")
    coils = (array.part(letters, "xchw", c=coil) for coil in range(shape[1]))
    parts = (np.fft.fftshift(coil, 0) if is_in_corner else coil for coil in coils)
    return AlongReadout(parts, shape, None if shift is None else "x" in shift)


def _bart_dimensions(array: StoredArray, letters: str) -> tuple[int, ...]:
    """A result for BART has its axes where the k-space had them."""
    if array.path.suffix.lower() == ".cfl":
        slices = max(letters.find("s"), letters.find("x"))
        return BART_SLICES if slices < 0 else slices, letters.index("h"), letters.index("w")
    return (0, 1, 2) if "x" in letters else Layout().bart_dimensions


def _with_header(volume: Volume, array: StoredArray) -> Volume:
    """With the crop and the voxel size in fastMRI's ``ismrmrd_header``."""
    import h5py

    with reading(array.path), h5py.File(array.path) as file:
        if "ismrmrd_header" not in file:
            return volume
        encodings = read_encodings(np.asarray(file["ismrmrd_header"][()]).item())
    if not encodings:
        return volume
    readout, phase, partition = encodings[0].readout, encodings[0].phase, encodings[0].partition
    height, width = volume.shape[2:]
    if height not in (readout.encoded, readout.kept) or width < (1 - ROUNDING) * phase.kept:
        unused = f"the header is for {readout.encoded}x{phase.encoded} points, not {height}x{width}, so it is not used"
        return replace(volume, findings=(*volume.findings, unused))
    layout = replace(volume.layout, voxel=(partition.pixel, readout.pixel, phase.pixel))
    return replace(volume, kept=(readout.kept, phase.kept), layout=layout)


def _check_shape(shape: tuple[int, ...], array: StoredArray, is_named: bool) -> None:
    _, coils, height, width = shape
    is_odd = not is_named and coils > min(height, width) and array.path.suffix.lower() != ".cfl"
    if is_odd or coils > limits.MOST_COILS or min(height, width) < limits.LEAST_SIDE:
        raise UsageError(
            f"{array.path} of shape {array.shape} would have {coils} coils of {height}x{width}; name its axes, such as "
            f"axes=shwc if the coils are last. There may be {limits.MOST_COILS} coils, and sides of "
            f"{limits.LEAST_SIDE} or more"
        )
    limits.check(max(height, width), limits.MOST_SIDE, "points along a side of k-space")
    limits.check_scan((height, width), coils)


def read_array_volume(array: StoredArray, axes: str | None, shift: str | None = None) -> Volume:
    """``axes`` names the array's axes. ``shift`` says, by holding ``x``, that the slices of 3-D k-space are split."""
    default = FASTMRI_AXES.get(len(array.shape)) if _is_fastmri(array) else None
    letters = kspace_axes(array.shape, axes or default, array.path)
    if axes is None and "x" in letters:
        letters = _with_slices_found(array, letters)
    shape = lengths_of(array.shape, letters, "xchw" if "x" in letters else "schw")
    _check_shape(shape, array, axes is not None)
    layout = Layout(bart_dimensions=_bart_dimensions(array, letters))
    if "x" in letters:
        finding = f"3-D k-space: the readout is transformed, and its {shape[0]} positions are the slices"
        return Volume(shape, _along_readout(array, letters, shift), None, layout, letters, findings=(finding,))
    volume = Volume(shape, lambda index: array.part(letters, "chw", s=index), None, layout, letters)
    return _with_header(volume, array) if _is_fastmri(array) else volume
