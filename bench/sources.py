"""The source files of a method: finding them, hashing them, and making Python read them afresh."""

import ast
import importlib
import importlib.util
import sys
import sysconfig
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from bench.hashing import digest, file_digest
from bench.locations import PACKAGE

STARTED = time.time()
IMPORTING_CALLS = ("import_module", "__import__")


def _parse(path: Path) -> ast.Module:
    """A file that is no valid Python counts as its bytes. Importing it, if that ever happens, reports the fault."""
    try:
        return ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return ast.parse(f"content = {file_digest(path)!r}")


def code_digest(path: Path) -> str:
    """A hash of a Python file that comments, docstrings and layout do not change."""
    tree = _parse(path)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            node.body = node.body[1:] or [ast.Pass()]
    return digest(ast.unparse(tree))


def _imports(path: Path, package: str) -> Iterator[str]:
    """The names of everything that a file imports, inside functions too, and that could be a module."""
    for node in ast.walk(_parse(path)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # a relative import outside any package
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(IMPORTING_CALLS):
            yield from (str(name.value) for name in node.args[:1] if isinstance(name, ast.Constant))


def _find(name: str) -> Iterator[tuple[str, ModuleSpec]]:
    """The modules that importing ``name`` would run, outermost package first. Nothing is imported."""
    top, *inner = name.split(".")
    if not top or top in sys.stdlib_module_names:
        return
    spec = PathFinder.find_spec(top)
    with suppress(ValueError):  # a module that was made by hand has no spec
        spec = spec or importlib.util.find_spec(top)  # an editable install has a finder of its own
    found = top
    while spec:
        yield found, spec
        if not inner or not spec.submodule_search_locations:
            return
        part = inner.pop(0)
        found, spec = f"{found}.{part}", PathFinder.find_spec(part, list(spec.submodule_search_locations))


def source_files(name: str, path: Path) -> dict[str, Path]:
    """The module ``name`` at ``path``, and those that it imports in turn, short of other installed packages."""
    libraries = [PACKAGE, *(Path(sysconfig.get_path(kind)) for kind in ("stdlib", "purelib", "platlib"))]
    found, pending = {name: path}, [name]
    while pending:
        current = pending.pop()
        package = current if found[current].stem == "__init__" else current.rpartition(".")[0]
        for imported in set(_imports(found[current], package)):
            for module, spec in _find(imported):
                file = Path(spec.origin or "")
                same_package = module.partition(".")[0] == name.partition(".")[0]
                own = same_package or not any(map(file.is_relative_to, libraries))
                if own and file.suffix == ".py" and file.is_file() and module not in found:
                    found[module] = file
                    pending.append(module)
    return found


def _may_be_stale(name: str, path: Path) -> bool:
    """Whether the module in memory could differ from the file that importing it would read now."""
    if name not in sys.modules:
        return False
    loaded_from = getattr(sys.modules[name], "__file__", None)
    return loaded_from != str(path) or max(path.stat().st_mtime, path.stat().st_ctime) > STARTED - 1


def _drop_doubtful_bytecode(paths: Collection[Path]) -> None:
    """Python trusts its cache by size and whole seconds, so it can miss a quick edit."""
    for path in paths:
        cached = Path(importlib.util.cache_from_source(str(path)))
        with suppress(OSError):
            if cached.stat().st_mtime <= path.stat().st_mtime:
                cached.unlink()


def forget_if_edited(name: str, path: Path) -> None:
    """Make the next import of the module ``name`` run what is on disk now, in it and in its helpers."""
    importlib.invalidate_caches()
    files = source_files(name, path)
    _drop_doubtful_bytecode(files.values())
    helpers = {module: file for module, file in files.items() if module != name}
    if any(_may_be_stale(module, file) for module, file in helpers.items()):
        for module in helpers:  # all of them, since one may hold values that it took from another
            sys.modules.pop(module, None)
