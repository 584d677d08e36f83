"""The identity of a row, by content.

Its ``inputs`` are the same on every machine. Its key in the store adds what computes it: code, device and precision.
"""

import functools
import uuid

import torch

from bench.engine import Engine
from bench.hashing import digest, file_digest
from bench.locations import PACKAGE
from bench.registry import method_code
from bench.runner.plan import Cell
from bench.runner.store import FORMAT
from bench.sources import code_digest

INPUTS_LENGTH = 24
KEY_LENGTH = 16  # of the start of a key, which rows hold
# Data and weights are hashed themselves, so the code that reads or trains them is not.
COMPUTING = (
    *("adaptation/*.py", "kernels/*.py", "physics/*.py", "models/*.py"),
    *("engine.py", "hashing.py", "streams.py", "metrics.py", "runner/execute.py", "runner/settings.py"),
)


def inputs_of(cell: Cell) -> list[str]:
    """The column ``inputs`` for each of the cell's scans. Weights that the run trains need not exist yet."""
    shared = digest(
        cell.column.method.name,
        cell.column.options.values,
        cell.weights and cell.weights.identity,
        cell.setting.identity(),
        cell.protocol,
    )
    return [digest(shared, scan.sha256, scan.size, scan.seed(cell.seed))[:INPUTS_LENGTH] for scan in cell.scans]


@functools.cache
def _core() -> str:
    """Hashed once in a process, as it is imported once: a later edit does not change what runs."""
    return digest([code_digest(path) for pattern in COMPUTING for path in sorted(PACKAGE.glob(pattern))])


class Keys:
    def __init__(self, engine: Engine, device: torch.device) -> None:
        self._common = digest(FORMAT, _core(), engine.name, str(engine.dtype(device)), device.type)
        self._weights = functools.cache(file_digest)
        # Code that cannot be told from its files is never served from the store.
        self._code = functools.cache(lambda method: method_code(method) or uuid.uuid4().hex)

    def of(self, cell: Cell) -> list[str]:
        """One key for each of the cell's images. Its weights must exist: two trainings of a recipe can differ."""
        weights = cell.weights and self._weights(cell.weights.path)
        shared = digest(self._common, self._code(type(cell.column.method)), weights)
        return [digest(shared, inputs) for inputs in inputs_of(cell)]
