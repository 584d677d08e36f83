"""The key of a unit of work: all that determines its result, and nothing else."""

import ast
import functools
import importlib.util
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from pathlib import Path

import torch

from bench.adaptation.method import Method
from bench.engine import Engine
from bench.hashing import digest, file_digest
from bench.locations import PACKAGE
from bench.runner.plan import Cell
from bench.runner.store import FORMAT

# Data and weights are hashed themselves, so the code that reads or trains them is not.
COMPUTING = (
    *("adaptation/*.py", "kernels/*.py", "physics/*.py", "models/*.py"),
    *("engine.py", "hashing.py", "streams.py", "metrics.py", "runner/execute.py", "runner/settings.py"),
)
SHARED = ("bench", "pydantic", "builtins")  # the bases of every method


def code_digest(path: Path) -> str:
    """A hash of a Python file that comments, docstrings and layout do not change."""
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            node.body = node.body[1:] or [ast.Pass()]
    return digest(ast.unparse(tree))


def _imports(path: Path, package: str | None) -> Iterator[str]:
    """The names of everything that a file imports and that could be a module."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


def method_files(name: str) -> set[Path]:
    """A module's file, with those that it imports in turn, short of bench and of other installed packages."""
    libraries = [PACKAGE, *(Path(sysconfig.get_path(kind)) for kind in ("stdlib", "purelib", "platlib"))]
    pending, found = [name], set()
    while pending:
        module = sys.modules.get(imported := pending.pop())
        path = Path(getattr(module, "__file__", None) or "")
        own = imported.partition(".")[0] == name.partition(".")[0] or not any(map(path.is_relative_to, libraries))
        if module and own and path.suffix == ".py" and path.is_file() and path not in found:
            found.add(path)
            pending += _imports(path, module.__package__)
    return found


def _method_digest(method: type[Method]) -> list[str]:
    """A class typed at a prompt or in a notebook has no file, so nothing of it is ever taken from the store."""
    files = [
        method_files(base.__module__) for base in method.__mro__ if base.__module__.partition(".")[0] not in SHARED
    ]
    return sorted(map(code_digest, set().union(*files))) if all(files) else [uuid.uuid4().hex]


class Keys:
    def __init__(self, engine: Engine, device: torch.device) -> None:
        core = [code_digest(path) for pattern in COMPUTING for path in sorted(PACKAGE.glob(pattern))]
        self._common = digest(FORMAT, core, engine.name, str(engine.dtype(device)), device.type)
        self._weights = functools.cache(file_digest)
        self._code = functools.cache(_method_digest)

    def of(self, cell: Cell) -> list[str]:
        """One key for each of the cell's images. Its weights must exist."""
        method = cell.column.method
        shared = digest(
            self._common,
            self._code(type(method)),
            method.name,
            method.model_dump(mode="json"),
            cell.weights and self._weights(cell.weights.path),
            cell.setting.identity(),
            cell.protocol,
        )
        return [digest(shared, scan.sha256, scan.size, scan.seed(cell.seed)) for scan in cell.scans]
