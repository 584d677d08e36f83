"""The readouts of an ISMRMRD file: their headers as one table, and their samples in bulk."""

import functools
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from bench.data.formats import reading

BLOCK = 512  # readouts that are in memory at once
NOT_OF_THE_IMAGE = (
    "NAVIGATION_DATA",
    "PHASECORR_DATA",
    "HPFEEDBACK_DATA",
    "DUMMYSCAN_DATA",
    "RTFEEDBACK_DATA",
    "SURFACECOILCORRECTIONSCAN_DATA",
    "PHASE_STABILIZATION_REFERENCE",
    "PHASE_STABILIZATION",
)


@functools.cache
def _library() -> Any:
    """Importing it turns on every warning for the whole process, and then raises some about its own code."""
    with warnings.catch_warnings(record=True):
        import ismrmrd
    return ismrmrd


def blocks(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + BLOCK] for start in range(0, len(rows), BLOCK)]


class Readouts:
    """The acquisitions of one group of a file. ``heads`` has a row for each, with the fields of its header."""

    def __init__(self, path: Path, group: str) -> None:
        self.path, self._group = path, group
        with self._table() as table:
            # Whole rows, since HDF5 reads the samples anyway, and never frees those that were not asked for.
            heads = [table[start : start + BLOCK]["head"].copy() for start in range(0, len(table), BLOCK)]
            self.heads: np.ndarray = np.concatenate(heads)

    @contextmanager
    def _table(self) -> Iterator[Any]:
        with reading(self.path), _library().File(str(self.path), "r") as file:
            if not file[self._group].acquisitions:
                raise ValueError("it is an ISMRMRD file without acquisitions")
            yield file[self._group].acquisitions.data

    def flagged(self, *names: str) -> np.ndarray:
        """For each readout, whether it has any of these flags, which are named without ``ACQ_IS_``."""
        bits = sum(1 << (getattr(_library(), f"ACQ_IS_{name}") - 1) for name in names)
        return self.heads["flags"] & np.uint64(bits) != 0

    def counter(self, name: str) -> np.ndarray:
        """One of each readout's counters, such as ``slice``. ``encoding`` is the number of its part of the header."""
        return (self.heads["encoding_space_ref"] if name == "encoding" else self.heads["idx"][name]).astype(int)

    def lengths(self, rows: np.ndarray) -> np.ndarray:
        """How many samples `samples` gives for each."""
        heads = self.heads[rows]
        return heads["number_of_samples"].astype(int) - heads["discard_pre"] - heads["discard_post"]

    def samples(self, rows: np.ndarray) -> list[np.ndarray]:
        """(coils, samples) of each of these rising ``rows``, less those that are marked to be discarded."""
        heads = self.heads[rows]
        with self._table() as table:
            lines = zip(table[rows]["data"], heads["active_channels"], strict=True)
            whole = [values.view(np.complex64).reshape(coils, -1) for values, coils in lines]
        parts = zip(whole, heads["discard_pre"], self.lengths(rows), strict=True)
        return [line[:, first : first + length] for line, first, length in parts]

    def on_grid(self, rows: np.ndarray, length: int) -> np.ndarray:
        """(length, rows, coils): each readout running forward, with its centre sample in the middle if it fits so."""
        heads, is_reversed = self.heads[rows], self.flagged("REVERSE")[rows]
        centres = heads["center_sample"].astype(int) - heads["discard_pre"]
        grid = np.zeros((len(rows), heads["active_channels"][0], length), np.complex64)
        for target, line, centre, backward in zip(grid, self.samples(rows), centres, is_reversed, strict=True):
            count = line.shape[1]
            if backward:
                line, centre = line[:, ::-1], count - 1 - centre
            start = np.clip(length // 2 - centre, 0, length - count)
            target[:, start : start + count] = line
        return grid.transpose(2, 0, 1)
