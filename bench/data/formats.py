"""File formats, each read by one library call after a check of its header. Libraries are imported on first use."""

import gzip
import math
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from bench.data import dicom
from bench.data.intensities import LUMINANCE
from bench.data.spectra import central_crop, root_sum_of_squares
from bench.errors import UsageError
from bench.limits import MOST_VALUES


def check_size(shape: Iterable[int]) -> None:
    """Refuse an array that is too large, before it is read."""
    shape = tuple(shape)
    if math.prod(shape) > MOST_VALUES:
        raise ValueError(f"its shape {shape} has more than {MOST_VALUES:,} values; split it into several files")


def _planes(shapes: Mapping[str, tuple[int, ...]]) -> list[str]:
    """The names of the arrays that could be images."""
    return [name for name, shape in shapes.items() if sum(n > 1 for n in shape) >= 2]


def choose_array(shapes: Mapping[str, tuple[int, ...]], key: str | None) -> str:
    """``key``, or the name of the only array that could be an image."""
    names = _planes(shapes)
    if key not in names and (key or len(names) != 1):
        raise ValueError(f"choose an array by adding ::NAME to the path; it holds: {', '.join(names) or 'no image'}")
    return key or names[0]


def _choose(shapes: Mapping[str, tuple[int, ...]], key: str | None) -> str:
    """`choose_array`, for an array that is read whole."""
    name = choose_array(shapes, key)
    check_size(shapes[name])
    return name


def hdf5_shapes(file: Any) -> dict[str, tuple[int, ...]]:
    """The shape of each array in an open HDF5 file, by its path."""
    names: list[str] = []
    file.visit(names.append)
    return {name: file[name].shape for name in names if getattr(file[name], "shape", None)}


def joined_parts(array: np.ndarray) -> np.ndarray:
    """HDF5 has no complex type. Where h5py does not know the names of the two parts, it leaves them apart."""
    if not array.dtype.names:
        return array
    real, imaginary = array.dtype.names
    return array[real] + 1j * array[imaginary]


def _npy(path: Path, key: str | None) -> np.ndarray:
    array = np.load(path, mmap_mode="r")
    check_size(array.shape)
    return array


def _npz(path: Path, key: str | None) -> np.ndarray:
    shapes = {}
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                old = np.lib.format.read_magic(member) == (1, 0)
                header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
                shapes[name.removesuffix(".npy")] = header(member)[0]
    with np.load(path) as arrays:
        return arrays[_choose(shapes, key)]


def _fields(value: np.ndarray, name: str) -> dict[str, np.ndarray]:
    """The arrays of numbers in a MATLAB variable, as ``NAME.FIELD``, through any depth of structs."""
    if not (value.dtype.names and value.size == 1):
        return {name: value} if value.dtype.kind in "biufc" else {}
    nested = (_fields(np.asarray(value[field].item()), f"{name}.{field}") for field in value.dtype.names)
    return {path: array for found in nested for path, array in found.items()}


def _old_matlab(path: Path, key: str | None) -> np.ndarray:
    """A struct cannot be looked into without reading it, so that is done only if no plain variable is meant."""
    import scipy.io

    def load(name: str) -> np.ndarray:
        return scipy.io.loadmat(str(path), appendmat=False, variable_names=[name])[name]

    listed = scipy.io.whosmat(str(path), appendmat=False)
    shapes = {name: shape for name, shape, kind in listed if kind not in ("cell", "struct", "char")}
    if key in shapes or (key is None and len(_planes(shapes)) == 1):
        return load(_choose(shapes, key))
    structs = [_fields(load(name), name) for name, _, kind in listed if kind == "struct"]
    fields = {name: array for struct in structs for name, array in struct.items()}
    return fields[_choose(shapes | {name: array.shape for name, array in fields.items()}, key)]


def _matlab(path: Path, key: str | None) -> np.ndarray:
    """With MATLAB's own order of axes. The key ``NAME.FIELD`` chooses a field of a struct.

    Version 7.3 is HDF5, with the axes reversed and a group for each struct.
    """
    import h5py

    if not h5py.is_hdf5(path):
        return _old_matlab(path, key)
    with h5py.File(path) as file:
        shapes = {name.replace("/", "."): shape for name, shape in hdf5_shapes(file).items() if name[0] != "#"}
        plain = {name: shape for name, shape in shapes.items() if "." not in name}
        name = _choose(plain if key is None and len(_planes(plain)) == 1 else shapes, key)
        return joined_parts(file[name.replace(".", "/")][()].T)


def _nifti(path: Path, key: str | None) -> np.ndarray:
    """Axial slices from the feet up, anterior at the top. A single slice is taken in its own plane."""
    import nibabel

    scan: Any = nibabel.load(path)
    check_size(scan.shape[:3])
    volumes = math.prod(scan.shape[3:])
    if (key or ("0" if volumes == 1 else "")) not in map(str, range(volumes)):
        raise ValueError(f"choose a volume by adding ::NUMBER to the path, from 0 to {volumes - 1}")
    values = np.atleast_3d(scan.dataobj[(..., *np.unravel_index(int(key or 0), scan.shape[3:]))])
    if values.dtype.names:  # RGB or RGBA
        values = np.stack([values[colour] for colour in "RGB"], -1) @ LUMINANCE
    values = nibabel.apply_orientation(values, nibabel.io_orientation(scan.affine)).squeeze()
    return np.flip(values.T, -2)


def _dicom(path: Path, key: str | None) -> np.ndarray:
    scan = dicom.read_file(path, defer_size="64 KB")
    if "Rows" not in scan:
        raise ValueError("it is a DICOM file without an image")
    check_size((dicom.frame_count(scan), scan.Rows, scan.Columns))
    return dicom.pixels(scan)


def _picture(path: Path, key: str | None) -> np.ndarray:
    """Luminance, the right way up."""
    import PIL.Image
    import PIL.ImageOps

    with PIL.Image.open(path) as picture:
        check_size(picture.size)
        return np.asarray(PIL.ImageOps.exif_transpose(picture).convert("F"))


def _tiff(path: Path, key: str | None) -> np.ndarray:
    import tifffile

    with tifffile.TiffFile(path) as file:
        check_size((len(file.series), *file.series[0].shape))
        values, page = np.stack([series.asarray() for series in file.series]), file.pages.first
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE:
            values = (LUMINANCE @ np.asarray(page.colormap))[values]
        elif page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
            values = values.max() - values.astype(np.float32)
        elif page.photometric != tifffile.PHOTOMETRIC.MINISBLACK:
            values = np.moveaxis(values, 1 + file.series[0].axes.index("S"), -1)[..., :3] @ LUMINANCE
    return values.squeeze()


def ismrmrd_groups(file: Any) -> list[str]:
    """The groups of an open HDF5 file that hold an ISMRMRD scan."""
    return [name for name, group in file.items() if "xml" in getattr(group, "keys", tuple)()]


@contextmanager
def open_fastmri(path: Path) -> Iterator[Any]:
    """An HDF5 file that is laid out as fastMRI's are, with an array named ``kspace``."""
    import h5py

    with h5py.File(path) as file:
        if ismrmrd_groups(file):
            raise ValueError("it is an ISMRMRD file, which only 'python -m bench reconstruct' reads")
        if not hasattr(file.get("kspace"), "shape"):
            raise ValueError(
                "a .h5 file needs an array named kspace, as in fastMRI, or ::NAME after its path; "
                f"it holds: {', '.join(hdf5_shapes(file))}"
            )
        yield file


def _hdf5(path: Path, key: str | None) -> np.ndarray:
    """The array that ``key`` names, or else the images of a fastMRI file."""
    import h5py

    if is_fastmri(path, key):
        return _fastmri(path)
    with h5py.File(path) as file:
        return joined_parts(file[_choose(hdf5_shapes(file), key and key.strip("/"))][()])


def _fastmri(path: Path) -> np.ndarray:
    """The magnitude of fully sampled k-space (over coils, the root of the sum of squares), cropped as the reference."""
    with open_fastmri(path) as file:
        check_size(file["kspace"].shape)
        reference = file.get("reconstruction_esc", file.get("reconstruction_rss"))
        if "mask" in file or reference is None:
            raise ValueError("no ground truth: use fastMRI's training or validation files, or 'bench reconstruct'")
        return np.stack([central_crop(root_sum_of_squares(k), reference.shape[-2:]) for k in file["kspace"]])


def map_bart(path: Path) -> np.ndarray:
    """BART's complex array, with the dimensions that its .hdr lists. It stays on disk until it is used."""
    lines = path.with_suffix(".hdr").read_text(encoding="utf-8").splitlines()
    shape = tuple(int(word) for word in lines[lines.index("# Dimensions") + 1].split())
    return np.memmap(path.with_suffix(".cfl"), np.complex64, "r", shape=shape, order="F")


def _bart(path: Path, key: str | None) -> np.ndarray:
    array = map_bart(path)
    check_size(array.shape)
    return np.array(array)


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
    ".h5": _hdf5,
    ".cfl": _bart,
    "s1045.ima.gz": _raw_head,
}


def reader_for(path: Path) -> Reader | None:
    """By the name's ending; DICOM, which often has none, by its signature."""
    for ending, reader in READERS.items():
        if path.name.lower().endswith(ending):
            return reader
    return _dicom if path.is_file() and dicom.has_signature(path) else None


def is_dicom(path: Path) -> bool:
    return reader_for(path) is _dicom


def is_nifti(path: Path) -> bool:
    return reader_for(path) is _nifti


def is_fastmri(path: Path, key: str | None = None) -> bool:
    return reader_for(path) is _hdf5 and key in (None, "kspace")


def is_matlab(path: Path) -> bool:
    return reader_for(path) is _matlab


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Any failure meanwhile becomes one line that names the file."""
    try:
        yield
    except UsageError:
        raise
    except Exception as error:  # each library has its own ways to report a damaged file
        raise UsageError(f"{path}: cannot be read: {error}") from error


def split_key(spec: str | Path) -> tuple[Path, str | None]:
    """``PATH::KEY`` chooses an array or a volume within a file."""
    path, _, key = str(spec).partition("::")
    return Path(path).expanduser(), key or None


def read_array(path: Path, key: str | None = None, reader: Reader | None = None) -> np.ndarray:
    """The numbers in a file."""
    reader = reader or reader_for(path)
    if reader is None:
        raise UsageError(f"{path}: unknown format; use one of: {', '.join(e for e in READERS if e[0] == '.')}")
    with reading(path):
        array = reader(path, key)
        finite = np.isfinite(array).all()
    if not finite:
        first = np.argwhere(~np.isfinite(array))[0].tolist()
        raise UsageError(f"{path}: holds NaN or infinite values, first at index {first}")
    return array


def as_slices(stored: np.ndarray, path: Path) -> np.ndarray:
    """A file's numbers as real (slices, H, W). MATLAB and BART keep slices last; else a last 3 or 4 is colour."""
    array = (np.abs(stored) if np.iscomplexobj(stored) else stored).squeeze()
    if array.ndim == 3 and reader_for(path) in (_matlab, _bart):
        array = np.moveaxis(array, 2, 0)
    elif array.ndim > 2 and array.shape[-1] in (3, 4):
        array = array[..., :3] @ LUMINANCE
    if array.ndim not in (2, 3):
        raise UsageError(f"{path}: expected an image or a stack of images, found shape {stored.shape}")
    return array.reshape(-1, *array.shape[-2:])


def read_slices(path: Path, key: str | None = None) -> np.ndarray:
    """A file's images as real (slices, H, W)."""
    return as_slices(read_array(path, key), path)
