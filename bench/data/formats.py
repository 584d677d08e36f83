"""File formats, each read by one library call. Libraries are imported on first use."""

import gzip
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bench.errors import UsageError

AIR = -1024  # Hounsfield units; scanners pad the corners with lower values


def _choose(arrays: Mapping[str, Any], key: str | None) -> np.ndarray:
    """The array named ``key``, or the only numeric one that could be an image."""
    names = [
        name
        for name, array in arrays.items()
        if sum(n > 1 for n in getattr(array, "shape", ())) >= 2 and array.dtype.kind in "biufcV"
    ]
    if key not in names and (key or len(names) != 1):
        raise ValueError(f"expected {key or 'one image array'}, found: {', '.join(names) or 'none'}")
    return np.asarray(arrays[key or names[0]])


def _npy(path: Path, key: str | None) -> np.ndarray:
    return np.load(path, mmap_mode="r")


def _npz(path: Path, key: str | None) -> np.ndarray:
    with np.load(path) as arrays:
        return _choose(arrays, key)


def _matlab(path: Path, key: str | None) -> np.ndarray:
    """MATLAB keeps slices on the last axis; version 7.3 is HDF5 with the axes reversed."""
    import h5py
    import scipy.io

    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            array = _choose(file, key).T
        array = array["real"] + 1j * array["imag"] if array.dtype.names else array
    else:
        array = _choose(scipy.io.loadmat(path), key)
    return np.moveaxis(array, 2, 0) if array.ndim == 3 else array


def _nifti(path: Path, key: str | None) -> np.ndarray:
    """Axial slices from the feet up, anterior at the top."""
    import nibabel

    volume = nibabel.as_closest_canonical(nibabel.squeeze_image(nibabel.load(path)))
    return np.rot90(np.atleast_3d(np.asarray(volume.dataobj))).swapaxes(0, 2).swapaxes(1, 2)


def _dicom(path: Path, key: str | None) -> np.ndarray:
    """Rescaled values, which are Hounsfield units for CT."""
    import pydicom.pixels

    header = pydicom.dcmread(path)
    values = pydicom.pixels.apply_modality_lut(header.pixel_array, header).astype(np.float32)
    if header.get("SamplesPerPixel", 1) > 1:
        values = values.mean(-1)
    if header.get("PhotometricInterpretation") == "MONOCHROME1":
        return values.max() - values
    return np.maximum(values, AIR) - AIR if header.get("Modality") == "CT" else values


def _picture(path: Path, key: str | None) -> np.ndarray:
    """Grey values; colour becomes luminance."""
    import PIL.Image

    with PIL.Image.open(path) as picture:
        return np.asarray(picture.convert("F"))


def _tiff(path: Path, key: str | None) -> np.ndarray:
    import tifffile

    with tifffile.TiffFile(path) as file:
        values = file.asarray()
        return values[..., :3] @ [0.299, 0.587, 0.114] if file.series[0].axes.endswith("S") else values


def _fastmri(path: Path, key: str | None) -> np.ndarray:
    """The magnitude of fully sampled single-coil k-space, cropped to the stored reference's size."""
    import h5py

    with h5py.File(path) as file:
        if "mask" in file or "reconstruction_esc" not in file:
            raise ValueError("no ground truth: use fastMRI's single-coil training or validation files")
        kspace, (height, width) = file["kspace"][()], file["reconstruction_esc"].shape[-2:]
    plane = (-2, -1)
    images = np.fft.fftshift(np.fft.ifft2(np.fft.ifftshift(kspace, plane), norm="ortho"), plane)
    top, left = max(0, (images.shape[-2] - height) // 2), max(0, (images.shape[-1] - width) // 2)
    return images[..., top : top + height, left : left + width]


def _raw_head(path: Path, key: str | None) -> np.ndarray:
    """matplotlib's sample scan: 256x256 big-endian words."""
    return np.frombuffer(gzip.decompress(path.read_bytes()), ">u2").reshape(256, 256)


Reader = Callable[[Path, str | None], np.ndarray]
READERS: dict[str, Reader] = {
    ".npy": _npy,
    ".npz": _npz,
    ".mat": _matlab,
    ".nii": _nifti,
    ".nii.gz": _nifti,
    ".dcm": _dicom,
    ".png": _picture,
    ".jpg": _picture,
    ".jpeg": _picture,
    ".tif": _tiff,
    ".tiff": _tiff,
    ".h5": _fastmri,
    "s1045.ima.gz": _raw_head,
}


def reader_for(path: Path) -> Reader | None:
    return next((reader for ending, reader in READERS.items() if path.name.lower().endswith(ending)), None)


def read_array(path: Path, key: str | None = None) -> np.ndarray:
    """The (H, W) image or (slices, H, W) volume in a file. ``key`` names the array where a file holds several."""
    reader = reader_for(path)
    if reader is None:
        raise UsageError(f"{path}: unknown format; use one of: {', '.join(e for e in READERS if e[0] == '.')}")
    try:
        array = reader(path, key)
    except Exception as error:  # each library has its own ways to report a damaged file
        raise UsageError(f"{path}: cannot be read: {error}") from error
    if not np.isfinite(array).all():
        raise UsageError(f"{path}: holds NaN or infinite values")
    return array
