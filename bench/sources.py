"""The source files of a method or a network: finding them, hashing them, and making Python read them afresh."""

import ast
import importlib
import importlib.util
import site
import sys
import sysconfig
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType

from bench.hashing import digest, file_digest
from bench.locations import PACKAGE

STARTED = time.time()
IMPORTING_CALLS = ("import_module", "__import__")
FILE_MODULES = "bench_method_"  # how the name of a module starts if it was imported by its path
_PLUGIN_FOLDERS: list[str] = []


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


def is_installed(path: Path) -> bool:
    """Whether a file belongs to Python, to an installed package or to this one."""
    libraries = [*map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), site.getusersitepackages()]
    return path.is_relative_to(PACKAGE) or any(map(path.is_relative_to, libraries))


def source_files(name: str, path: Path) -> dict[str, Path]:
    """The module ``name`` at ``path``, and those that it imports in turn, short of other installed packages."""
    found, pending = {name: path}, [name]
    while pending:
        current = pending.pop()
        package = current if found[current].stem == "__init__" else current.rpartition(".")[0]
        for imported in set(_imports(found[current], package)):
            for module, spec in _find(imported):
                file = Path(spec.origin or "")
                same_package = module.partition(".")[0] == name.partition(".")[0]
                own = same_package or not is_installed(file)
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


def module_name(path: Path) -> str:
    return f"{FILE_MODULES}{path.stem}_{digest(str(path.resolve()))[:8]}"


def _look_beside(plugin: Path) -> None:
    """A plugin may import the files beside it. They come after installed packages, and before other plugins' files."""
    folder = str(plugin.resolve().parent)
    if folder in sys.path and folder not in _PLUGIN_FOLDERS:
        return
    others = [other for other in _PLUGIN_FOLDERS if other != folder and other in sys.path]
    _PLUGIN_FOLDERS[:] = [folder, *others]
    sys.path[:] = [*(entry for entry in sys.path if entry not in _PLUGIN_FOLDERS), *_PLUGIN_FOLDERS]


def import_file(path: Path, look_beside: bool = True) -> ModuleType:
    """Run a Python file as it is on disk now. The module's name comes from the path, so it shadows no other."""
    name = module_name(path)
    loader = SourceFileLoader(name, str(path.absolute()))
    if look_beside:
        _look_beside(path)
    forget_if_edited(name, path)
    spec = importlib.util.spec_from_file_location(name, loader.path, loader=loader)
    assert spec is not None
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def import_afresh(name: str) -> dict[str, Path]:
    """Import the longest start of a dotted name that is a module, and return its `source_files`.

    A module of the user's is run again if it may have been edited. One of an installed package has no files here.
    """
    importlib.invalidate_caches()
    found = [(module, Path(spec.origin)) for module, spec in _find(name) if spec.origin]
    if not found or found[-1][1].suffix != ".py" or is_installed(found[-1][1]):
        return {}
    module, path = found[-1]
    files = source_files(module, path)
    if any(_may_be_stale(*pair) for pair in files.items()):
        forget_if_edited(module, path)
        sys.modules.pop(module, None)
    importlib.import_module(module)
    return files


def first_line(error: BaseException) -> str:
    """An error of the user's code, short enough for a message of one line."""
    return f"{type(error).__name__}: {str(error).strip()}".splitlines()[0]
