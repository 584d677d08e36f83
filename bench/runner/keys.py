"""The key of a unit of work: all that determines its result, and nothing else."""

import ast
import functools
import inspect
import sys
import sysconfig
from pathlib import Path

import torch

from bench.engine import Engine
from bench.hashing import digest, file_digest
from bench.locations import PACKAGE
from bench.runner.plan import Cell
from bench.runner.store import FORMAT

# Data and weights are hashed themselves, so the code that reads or trains them is not.
COMPUTING = (
    *("adaptation/*.py", "kernels/*.py", "physics/*.py", "models/*.py"),
    *("engine.py", "streams.py", "metrics.py", "runner/execute.py", "runner/settings.py"),
)


def code_digest(path: Path) -> str:
    """A hash of a Python file that comments, docstrings and layout do not change."""
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            node.body = node.body[1:] or [ast.Pass()]
    return digest(ast.unparse(tree))


def _own_files(name: str, found: set[Path], top: bool = True) -> set[Path]:
    """A module's file, and those of the modules that it uses, short of bench and other installed libraries."""
    module = sys.modules.get(name)
    path = Path(getattr(module, "__file__", None) or "")
    libraries = [PACKAGE, *(Path(sysconfig.get_path(kind)) for kind in ("stdlib", "purelib", "platlib"))]
    if (
        path.suffix != ".py"
        or not path.is_file()
        or path in found
        or not (top or not any(map(path.is_relative_to, libraries)))
    ):
        return found
    found.add(path)
    for value in list(vars(module).values()):
        used = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
        if isinstance(used, str):
            _own_files(used, found, used.partition(".")[0] == name.partition(".")[0])
    return found


class Keys:
    def __init__(self, engine: Engine, device: torch.device) -> None:
        core = [code_digest(path) for pattern in COMPUTING for path in sorted(PACKAGE.glob(pattern))]
        self._common = digest(FORMAT, core, engine.name, str(engine.dtype(device)), device.type)
        self._weights = functools.cache(file_digest)
        self._code = functools.cache(lambda module: sorted(map(code_digest, _own_files(module, set()))))

    def of(self, cell: Cell) -> list[str]:
        """One key for each of the cell's images. Its weights must exist."""
        method = cell.column.method
        shared = digest(
            self._common,
            self._code(type(method).__module__),
            method.name,
            method.model_dump(mode="json"),
            cell.weights and self._weights(cell.weights.path),
            cell.setting.identity(),
            cell.protocol,
        )
        return [digest(shared, scan.sha256, scan.size, scan.seed(cell.seed)) for scan in cell.scans]
