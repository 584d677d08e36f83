"""Sinograms as they are stored: an array, a Data Exchange file or a folder of TIFF files, with flats and angles."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.data.formats import MOST_VALUES, read_array, split_key
from bench.errors import UsageError
from bench.physics.geometry import evenly_spaced
from bench.reconstruction.request import Request

FEWEST_DETECTORS = 16
FIELD_NAMES = {"flat": "flat|white", "dark": "dark"}


@dataclass(frozen=True)
class Stored:
    """``values`` is (slices, views, detectors). ``flat`` and ``dark`` are (slices, detectors), where they are known."""

    values: np.ndarray
    degrees: np.ndarray | None = None
    flat: np.ndarray | None = None
    dark: np.ndarray | None = None


def _arrange(array: np.ndarray, axes: str | None, path: Path) -> np.ndarray:
    """(slices, views, detectors). Without ``axes``, the views of one sinogram are told by their all having one sum."""
    array = array.squeeze()
    if axes is None and array.ndim == 2:
        rows, columns = (sums.std() / (abs(sums).mean() or 1) for sums in (array.sum(1, float), array.sum(0, float)))
        if min(rows, columns) < 0.5 * max(rows, columns):
            axes = "vd" if rows < columns else "dv"
    if axes and array.ndim == 2:
        axes = axes.replace("s", "")
    if axes is None or len(axes) != array.ndim or sorted(axes) not in (["d", "v"], ["d", "s", "v"]):
        raise UsageError(
            f"{path} is real, of shape {array.shape}. For a sinogram, name its axes with s (slices), v (views) and "
            "d (detectors), such as axes=vd, axes=svd, or axes=vsd for a stack of projections; for k-space as real "
            "and imaginary parts, such as axes=hwr"
        )
    array = array.transpose([axes.index(axis) for axis in "svd" if axis in axes])
    return array.reshape(-1, *array.shape[-2:])


def _check_fits(shape: tuple[int, ...]) -> None:
    if math.prod(shape) > MOST_VALUES:
        raise ValueError(f"{shape} is more than {MOST_VALUES:,} values; take a part with slices=[FIRST,LAST]")


def _field(frames: np.ndarray, slices: int, detectors: int, name: str) -> np.ndarray:
    """(slices, detectors): the mean of some frames of the detector, or one number or one row for all."""
    frames = frames.squeeze()
    if frames.shape in ((), (detectors,)):
        return np.broadcast_to(frames, (slices, detectors)).astype(np.float32)
    if frames.shape[-1] != detectors or (slices > 1 and frames.shape[-2:] != (slices, detectors)):
        raise UsageError(f"the {name} has shape {frames.shape}; the detector has {slices} rows of {detectors} cells")
    return frames.reshape(-1, slices, detectors).mean(0, np.float32)


def _read_field(given: float | str, slices: int, detectors: int, name: str) -> np.ndarray:
    frames = read_array(*split_key(given)) if isinstance(given, str) else np.array(given)
    return _field(frames, slices, detectors, name)


def _read_angles(given: float | list[float] | str, views: int) -> np.ndarray:
    if isinstance(given, str):
        path, key = split_key(given)
        is_text = path.suffix.lower() in (".txt", ".csv", ".tlt", ".rawtlt")
        degrees = read_array(path, key, _numbers_in_text if is_text else None).ravel().astype(float)
    elif not isinstance(given, list):
        degrees = evenly_spaced(views, given)
    else:
        degrees = np.linspace(given[0], given[1], views) if len(given) == 2 else np.array(given, float)
    if len(degrees) != views:
        raise UsageError(f"angles= gives {len(degrees)} angles, and there are {views} views; check axes= too")
    if views > 1 and _look_like_radians(degrees):
        raise UsageError(f"angles= spans only {np.ptp(degrees):.3g} degrees; pass degrees, not radians")
    return degrees


def _numbers_in_text(path: Path, key: str | None) -> np.ndarray:
    return np.array(path.read_text(encoding="utf-8").replace(",", " ").split(), float)


def _look_like_radians(angles: np.ndarray) -> bool:
    return bool(np.ptp(angles) < 7)


def _completed(stored: Stored, request: Request, slices: int) -> Stored:
    """With what the keys give in place of what the file of ``slices`` slices has."""
    _, views, detectors = stored.values.shape
    if detectors < FEWEST_DETECTORS:
        raise UsageError(f"the views have {detectors} cells, and need at least {FEWEST_DETECTORS}; check axes=")
    changes = {
        name: _read_field(given, slices, detectors, name)[request.chosen(slices)]
        for name in FIELD_NAMES
        if (given := getattr(request, name)) is not None
    }
    if request.angles is not None:
        changes["degrees"] = _read_angles(request.angles, views)
    return replace(stored, **changes)


def from_array(array: np.ndarray, request: Request, path: Path) -> Stored:
    values = _arrange(array, request.axes, path)
    return _completed(Stored(values[request.chosen(len(values))]), request, len(values))


def is_data_exchange(path: Path) -> bool:
    import h5py

    try:
        with h5py.File(path) as file:
            return "exchange/data" in file
    except OSError:
        return False


def _text(attribute: Any) -> str:
    return attribute.decode() if isinstance(attribute, bytes) else str(attribute)


def from_data_exchange(path: Path, request: Request) -> Stored:
    """Only the wanted slices are read, so the file may be larger than memory."""
    import h5py

    def frames(dataset: Any) -> np.ndarray:
        """(frames, wanted slices, detectors)."""
        if dataset.ndim == 2:
            return dataset[rows][None]
        _check_fits((dataset.size // slices, rows.stop - rows.start))
        return dataset[rows].swapaxes(0, 1) if slices_first(dataset) else dataset[:, rows]

    def slices_first(dataset: Any) -> bool:
        return _text(dataset.attrs.get("axes", "")).startswith("y:")

    try:
        with h5py.File(path) as file:
            group = file["exchange"]
            if group["data"].ndim != 3:
                raise ValueError(f"exchange/data has shape {group['data'].shape}, not (views, slices, detectors)")
            slices = group["data"].shape[0 if slices_first(group["data"]) else 1]
            rows = request.chosen(slices)
            values = frames(group["data"]).swapaxes(0, 1)
            flat, dark = (
                _field(frames(group[name]), len(values), values.shape[2], name) if name in group else None
                for name in ("data_white", "data_dark")
            )
            degrees = group["theta"][()].astype(float).ravel() if "theta" in group else None
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise UsageError(f"{path}: cannot be read: {error}") from error
    if degrees is not None and request.angles is None:
        if len(degrees) != values.shape[1] or not np.ptp(degrees) > 0:
            raise UsageError(
                f"{path}: exchange/theta does not hold the angles of {values.shape[1]} views; pass angles="
            )
        degrees = np.degrees(degrees) if _look_like_radians(degrees) else degrees
    return _completed(Stored(values, degrees, flat, dark), request, slices)


def _in_counting_order(path: Path) -> list[str | int]:
    """So that 2.tif comes before 10.tif."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]


def _stack(files: list[Path], rows: slice) -> np.ndarray:
    first = read_array(files[0])
    try:
        _check_fits((len(files), *first[rows].shape))
    except ValueError as error:
        raise UsageError(f"{files[0].parent}: {error}") from None
    pages = []
    for file in files:
        page = read_array(file)
        if page.ndim != 2 or page.shape != first.shape:
            raise UsageError(f"{file} has shape {page.shape}; each file must hold one picture, all of one size")
        pages.append(page[rows].copy())
    return np.stack(pages)


def from_folder(folder: Path, request: Request) -> Stored:
    """Numbered TIFF files, each a projection or a sinogram. Flats and darks are told by their names."""
    files = sorted(
        (path for path in folder.glob("[!.]*") if re.fullmatch(r"(?i)\.tiff?", path.suffix)), key=_in_counting_order
    )
    fields = {
        name: [path for path in files if re.search(f"(?i){words}", path.name)] for name, words in FIELD_NAMES.items()
    }
    fields = {name: paths for name, paths in fields.items() if 0 < len(paths) < len(files)}
    files = [path for path in files if not any(path in paths for paths in fields.values())]
    series = sorted({re.sub(r"\d+", "#", path.name) for path in files})
    if len(series) != 1:
        raise UsageError(
            f"{folder} must hold one series of numbered TIFF files; it has: {', '.join(series[:5]) or 'none'}"
        )
    axes = request.axes or ("vsd" if fields else None)
    if axes not in ("vsd", "svd", "sdv"):
        raise UsageError(f"{folder}: pass axes=vsd if each file is a projection, or axes=svd if each is a sinogram")
    slices = len(read_array(files[0])) if axes == "vsd" else len(files)
    rows = request.chosen(slices)
    stack = _stack(files, rows) if axes == "vsd" else _stack(files[rows], slice(None))
    values = stack.transpose([axes.index(axis) for axis in "svd"])
    found = {name: _field(_stack(paths, rows), len(values), values.shape[2], name) for name, paths in fields.items()}
    return _completed(Stored(values, None, found.get("flat"), found.get("dark")), request, slices)
