"""Sorting the readouts of a Cartesian ISMRMRD file into slices of k-space."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench import limits
from bench.data.encoding import Axis, Encoding, read_encodings
from bench.data.formats import ismrmrd_groups, reading
from bench.data.readouts import BLOCK, NOT_OF_THE_IMAGE, Readouts, blocks
from bench.data.spectra import middle
from bench.data.stored import is_hdf5
from bench.data.volume import AlongReadout, Layout, Read, Volume
from bench.errors import UsageError

IMAGE_COUNTERS = ("encoding", "contrast", "phase", "repetition", "set")  # each value of these is another image
PHASE, PARTITION = "kspace_encode_step_1", "kspace_encode_step_2"


def ismrmrd_group(path: Path, key: str | None) -> str | None:
    """The group that ``key`` names, or the file's only scan. None if this is no ISMRMRD file."""
    import h5py

    if not is_hdf5(path):
        return None
    with reading(path), h5py.File(path) as file:
        groups = ismrmrd_groups(file)
    if key is None and len(groups) > 1:
        raise UsageError(f"{path} holds several scans; choose one by adding ::NAME to the path: {', '.join(groups)}")
    return next((group for group in groups if key is None or group == key.strip("/")), None)


def _encodings(path: Path, group: str) -> list[Encoding]:
    import h5py

    with reading(path), h5py.File(path) as file:
        return read_encodings(np.asarray(file[group]["xml"][()]).item())


def _selected(readouts: Readouts, among: np.ndarray, name: str, select: Mapping[str, int]) -> np.ndarray:
    """Those of ``among`` with the selected value of a counter, which must be given if they have several."""
    counter = readouts.counter(name)
    values = np.unique(counter[among]).tolist()
    value = select.get(name, values[0] if len(values) == 1 else None)
    if value not in values:
        raise UsageError(
            f"{readouts.path} holds {len(values)} {name}{'s' if len(values) > 1 else ''}, numbered {values[0]} to "
            f"{values[-1]}, and one is reconstructed at a time; pass select.{name}={values[0]}"
        )
    return among & (counter == value)


def _calibration_for(readouts: Readouts, among: np.ndarray, imaging: np.ndarray, names: list[str]) -> np.ndarray:
    """Those of ``among`` that go with the ``imaging`` readouts. Where these have none of their own, the first serve."""
    for counter in map(readouts.counter, names if among.any() else ()):
        own = among & (counter == counter[imaging][0])
        among = own if own.any() else among & (counter == counter[among].min())
    return among


def _is_separate(readouts: Readouts, calibration: np.ndarray, imaging: np.ndarray, encoding: Encoding) -> bool:
    """Embedded calibration lines fill the gaps of the image's own k-space. Any others may have another contrast."""

    def distinct(rows: np.ndarray, *names: str) -> set[tuple[int, ...]]:
        return set(zip(*(readouts.counter(name)[rows].tolist() for name in names), strict=True))

    is_of_another_image = distinct(calibration, *IMAGE_COUNTERS) != distinct(imaging, *IMAGE_COUNTERS)
    repeats_lines = distinct(calibration, "slice", PHASE, PARTITION) & distinct(imaging, "slice", PHASE, PARTITION)
    return encoding.calibration in ("separate", "external") or is_of_another_image or bool(repeats_lines)


def _placed(steps: np.ndarray, axis: Axis) -> tuple[np.ndarray, int]:
    """Each line's index in k-space, with the header's centre in the middle if they then fit; and the axis's length."""
    length = max(axis.encoded, int(np.ptp(steps)) + 1)
    return steps + np.clip(length // 2 - axis.centre, -steps.min(), length - 1 - steps.max()), length


def _placed_in_middle(steps: np.ndarray, length: int) -> np.ndarray:
    """A separate scan may count its lines in its own way. Coil maps do not depend on where in k-space it is put."""
    if np.ptp(steps) >= length:
        raise UsageError("the calibration scan has more lines than the image's k-space")
    return steps - steps.min() + middle(length, int(np.ptp(steps)) + 1).start


def _scattered(lines: np.ndarray, cells: np.ndarray, count: int) -> np.ndarray:
    """(count, ...) with the mean of the ``lines`` (n, ...) in each of their ``cells``, and zeros elsewhere."""
    import scipy.sparse

    weights = (1 / np.bincount(cells)[cells]).astype(np.float32)
    mean = scipy.sparse.csr_array((weights, (cells, np.arange(len(cells)))), (count, len(cells)))
    return (mean @ lines.reshape(len(lines), -1)).reshape(count, *lines.shape[1:])


@dataclass(frozen=True)
class _Lines:
    """Readouts of ``length`` points, by their ``rows``. ``places`` has their indices along each axis of ``size``."""

    readouts: Readouts
    rows: np.ndarray
    length: int
    places: tuple[np.ndarray, ...]
    size: tuple[int, ...]

    def of_slices(self, numbers: list[int]) -> Read:
        """For a 2-D scan whose slices have these numbers."""
        slices = self.readouts.counter("slice")[self.rows]
        if missing := set(numbers) - set(slices.tolist()):
            raise UsageError(f"{self.readouts.path}: the calibration scan lacks the slice numbered {min(missing)}")

        def read(index: int) -> np.ndarray:
            own = slices == numbers[index]
            lines = self.readouts.on_grid(self.rows[own], self.length).transpose(1, 2, 0)
            return np.ascontiguousarray(_scattered(lines, self.places[0][own], self.size[0]).transpose(1, 2, 0))

        return read

    def along_readout(self, kept: int, coils: int) -> Read:
        """For a 3-D scan, of whose readout the central ``kept`` positions are the slices."""
        parts = (self.readouts.on_grid(rows, self.length) for rows in blocks(self.rows))
        lines = AlongReadout(parts, (kept, len(self.rows), coils), shifted=False)
        cells, count = np.ravel_multi_index(self.places, self.size), self.size[0] * self.size[1]
        return lambda index: np.ascontiguousarray(_scattered(lines(index), cells, count).T).reshape(coils, *self.size)


def _slices_in_space(readouts: Readouts, rows: np.ndarray) -> tuple[list[int], float | None]:
    """The slices' numbers in the order in which they lie, and their spacing. Scanners may count them as excited."""
    numbers, first = np.unique(readouts.counter("slice")[rows], return_index=True)
    heads = readouts.heads[rows[first]]
    depths = heads["position"] @ heads["slice_dir"][0]
    if len(numbers) == 1 or len(set(depths.round(3))) < len(depths):
        return numbers.tolist(), None
    order = np.argsort(-depths if (np.diff(depths) < 0).all() else depths)
    return numbers[order].tolist(), float(np.median(abs(np.diff(depths[order]))))


def _checked_coils(readouts: Readouts, rows: np.ndarray, encoding: Encoding) -> int:
    """The number of coils of these readouts, if they can be put on one grid."""
    if encoding.trajectory != "cartesian":
        raise UsageError(f"{readouts.path} has the trajectory {encoding.trajectory}; only cartesian is reconstructed")
    if len(set(readouts.flagged("REVERSE")[rows])) > 1:
        raise UsageError(f"{readouts.path} has readouts in both directions, as in EPI, which is not reconstructed")
    coils = np.unique(readouts.heads["active_channels"][rows]).tolist()
    if len(coils) > 1 or coils == [0] or readouts.lengths(rows).min() < 1:
        raise UsageError(f"{readouts.path}: its readouts are empty or differ in their numbers of coils, {coils}")
    limits.check(coils[0], limits.MOST_COILS, "coils")
    return coils[0]


def _noise_samples(readouts: Readouts, coils: int) -> np.ndarray | None:
    rows = np.flatnonzero(readouts.flagged("NOISE_MEASUREMENT") & (readouts.heads["active_channels"] == coils))
    return np.hstack(readouts.samples(rows[:BLOCK])) if len(rows) else None


def _sorted_out(readouts: Readouts, select: Mapping[str, int]) -> tuple[np.ndarray, np.ndarray, bool]:
    """Which readouts are of the selected image and which calibrate it; and whether it is 3-D."""
    measured = ~readouts.flagged("NOISE_MEASUREMENT", *NOT_OF_THE_IMAGE)
    calibrating, both = readouts.flagged("PARALLEL_CALIBRATION"), readouts.flagged("PARALLEL_CALIBRATION_AND_IMAGING")
    imaging = measured & (both | ~calibrating)
    if not imaging.any():
        raise UsageError(f"{readouts.path} holds no readout of an image, only of noise, calibration or navigators")
    for name in IMAGE_COUNTERS:
        imaging = _selected(readouts, imaging, name, select)
    is_3d = bool(np.ptp(readouts.counter(PARTITION)[imaging]))
    if is_3d:  # its counter `slice` numbers the slabs
        imaging = _selected(readouts, imaging, "slice", select)
    elif "slice" in select:
        raise UsageError("select.slice chooses a slab of a 3-D scan; for this one, pass slices=[FIRST,LAST]")
    names = [*IMAGE_COUNTERS, "slice"] if is_3d else list(IMAGE_COUNTERS)
    return imaging, _calibration_for(readouts, measured & (calibrating | both), imaging, names), is_3d


def read_ismrmrd_volume(path: Path, group: str, select: Mapping[Any, int]) -> Volume:
    """Averages are averaged. ``select`` has the value of each other counter that has several."""
    readouts, encodings = Readouts(path, group), _encodings(path, group)
    imaging, calibration, is_3d = _sorted_out(readouts, select)
    if (number := readouts.counter("encoding")[imaging][0]) >= len(encodings):
        raise UsageError(f"{path}: its header lacks the encoding of its readouts")
    encoding = encodings[number]
    only_calibration = calibration & ~imaging
    is_separate = only_calibration.any() and _is_separate(readouts, only_calibration, imaging, encoding)
    used = np.flatnonzero(imaging | calibration)
    rows = np.flatnonzero(imaging) if is_separate else used
    coils = _checked_coils(readouts, used, encoding)

    readout, phase, partition = encoding.readout, encoding.phase, encoding.partition
    axes = {PHASE: phase, PARTITION: partition} if is_3d else {PHASE: phase}
    length = max(readout.encoded, int(readouts.lengths(used).max()))
    places, size = zip(*(_placed(readouts.counter(name)[rows], axis) for name, axis in axes.items()), strict=True)
    limits.check(max(length, *size), limits.MOST_SIDE, "points along a side of k-space")
    scans = [_Lines(readouts, rows, length, places, size)]
    if is_separate:
        own = np.flatnonzero(calibration)
        places = tuple(_placed_in_middle(readouts.counter(name)[own], n) for name, n in zip(axes, size, strict=True))
        scans.append(_Lines(readouts, own, length, places, size))

    if is_3d:
        shape, kept = (readout.kept, coils, *size), (phase.kept, partition.kept)
        layout = Layout((readout.pixel, phase.pixel, partition.pixel), (0, 1, 2))
        reads = [lines.along_readout(readout.kept, coils) for lines in scans]
    else:
        numbers, spacing = _slices_in_space(readouts, rows)
        shape, kept = (len(numbers), coils, length, *size), (readout.kept, phase.kept)
        layout = Layout((spacing or partition.pixel, readout.pixel, phase.pixel))
        reads = [lines.of_slices(numbers) for lines in scans]
    finding = f"ISMRMRD: {len(rows):,} of {len(imaging):,} readouts make up a {3 if is_3d else 2}-D scan"
    finding += f", and {calibration.sum():,} a separate calibration" if is_separate else ""
    separate = reads[1] if is_separate else None
    return Volume(shape, reads[0], kept, layout, "", separate, _noise_samples(readouts, coils), (finding,))
