"""The identity of a row, by content.

Its ``inputs`` are the same on every machine. Its key in the store adds what computes it: code, device and precision.
"""

import functools
import sys
import uuid
from pathlib import Path

import torch

from bench.adaptation.method import Method
from bench.data.formats import split_key
from bench.engine import Engine
from bench.hashing import digest
from bench.locations import PACKAGE
from bench.registry import method_code, method_files
from bench.runner.cells import Cell
from bench.runner.store import FORMAT
from bench.runner.truths import Truth
from bench.sources import code_digest

INPUTS_LENGTH = 24
KEY_LENGTH = 16  # of the start of a key, which rows hold
# Data and weights are hashed themselves, so the code that reads or trains them is not.
COMPUTING = (
    *("adaptation/*.py", "kernels/*.py", "physics/*.py", "models/*.py"),
    *("engine.py", "hashing.py", "streams.py", "metrics.py", "data/spectra.py"),
    *("runner/execute.py", "runner/acquisitions.py", "runner/masks.py", "runner/prepared.py", "runner/truths.py"),
)

Stamp = tuple[int, int] | None


def stamp(path: Path) -> Stamp:
    """What changes when a file does."""
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None


def _not_yet_imported(method: type[Method]) -> list[Path]:
    return [path for module, path in method_files(method).items() if module not in sys.modules]


def inputs_of(cell: Cell) -> list[str]:
    """The column ``inputs`` for each of the cell's images. Weights that the run trains need not exist yet."""
    column = cell.column
    weights = cell.weights and cell.weights.identity

    def alone(truth: Truth) -> str:
        acquisition = cell.acquisition.identity(truth)
        how = digest(column.method.name, column.options.values, weights, acquisition, cell.protocol)
        return digest(how, truth.sha256, truth.size, truth.seed(cell.seed))

    inputs = [alone(truth) for truth in cell.truths]
    for places in cell.groups():
        if len(places) > 1:  # each result then depends on all the group's images, and on their order
            group = digest([inputs[place] for place in places])
            for position, place in enumerate(places):
                inputs[place] = digest(group, position)
    return [each[:INPUTS_LENGTH] for each in inputs]


@functools.cache
def _core() -> str:
    """Hashed once in a process, as it is imported once: a later edit does not change what runs."""
    return digest([code_digest(path) for pattern in COMPUTING for path in sorted(PACKAGE.glob(pattern))])


class Keys:
    def __init__(self, engine: Engine, device: torch.device) -> None:
        self._common = digest(FORMAT, _core(), engine.name, str(engine.dtype(device)), device.type)
        self._weights = functools.cache(lambda weights: weights.sha256())
        # Code that cannot be told from its files is never served from the store.
        self._code = functools.cache(lambda method: method_code(method) or uuid.uuid4().hex)
        self._helpers = functools.cache(_not_yet_imported)
        self._stamp = functools.cache(stamp)

    def stamps(self, cell: Cell) -> dict[Path, Stamp]:
        """The files that are read long after they were hashed, as they were when first asked about."""
        files = [*cell.column.options.files, *self._helpers(type(cell.column.method))]
        mask = cell.acquisition.mask
        if mask and mask.file:
            files.append(split_key(mask.file)[0])
        if cell.weights:
            files += cell.weights.files
        return {path: self._stamp(path) for path in files}

    def of(self, cell: Cell) -> list[str]:
        """One key for each of the cell's images. Its weights must exist: two trainings of a recipe can differ."""
        weights = cell.weights and self._weights(cell.weights)
        shared = digest(self._common, self._code(type(cell.column.method)), weights)
        return [digest(shared, inputs) for inputs in inputs_of(cell)]
