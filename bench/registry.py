"""Methods by name: from ``methods/NAME.py`` first, then from the ``bench.methods`` entry points."""

import ast
import importlib.metadata
import inspect
import sys
import weakref
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pydantic

from bench.adaptation.method import Method, ignoring_unknown
from bench.choices import Choice, shipped_choices
from bench.errors import UsageError, unknown
from bench.hashing import digest
from bench.locations import bundled
from bench.reads import Reads, any_edited, noting_reads
from bench.settings import validated
from bench.sources import FILE_MODULES, code_digest, import_file, module_name, source_files

SHARED = ("bench", "pydantic", "builtins", "abc", "typing")  # the packages of bases that are no part of a method's code
_REGISTERED: dict[str, type[Method]] = {}
_CODE_WHEN_LOADED: weakref.WeakKeyDictionary[type[Method], str | None] = weakref.WeakKeyDictionary()
_READS: weakref.WeakKeyDictionary[type[Method], Reads] = weakref.WeakKeyDictionary()


def method_files(method: type[Method]) -> dict[str, Path]:
    """The files of a method, its bases and their helpers, by module. A class typed at a prompt has none."""
    files: dict[str, Path] = {}
    for name in {base.__module__ for base in method.__mro__ if base.__module__.partition(".")[0] not in SHARED}:
        path = Path(getattr(sys.modules.get(name), "__file__", None) or "")
        if path.suffix != ".py" or not path.is_file():
            return {}
        files |= source_files(name, path)
    return files


def _code_on_disk(method: type[Method]) -> str | None:
    files = method_files(method)
    return digest(sorted(map(code_digest, set(files.values())))) if files else None


def method_code(method: type[Method]) -> str | None:
    """A hash of the code that the method runs. None if it has no files, or if they changed after it was loaded."""
    code = _code_on_disk(method)
    return code if code == _CODE_WHEN_LOADED.get(method) else None


def method_reads(method: type[Method]) -> Reads:
    """The files that a plugin has been seen to read since it was loaded. It may still hold what it found in them."""
    return _READS.setdefault(method, {})


def _as_method(plain: type) -> type[Method]:
    """Wrap any class that has ``adapt``. Its constructor's arguments become its options."""

    class Delegating(Method):
        def adapt(self, *args: Any, **kwargs: Any) -> Any:
            return ignoring_unknown(plain(**dict(self)).adapt)(*args, **kwargs)

    options: dict[str, Any] = {
        p.name: (Any if p.annotation is p.empty else p.annotation, ... if p.default is p.empty else p.default)
        for p in inspect.signature(plain, eval_str=True).parameters.values()
        if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    }
    wrapped = pydantic.create_model(plain.__name__, __base__=Delegating, __module__=plain.__module__, **options)
    for declaration in Method.__class_vars__:
        if hasattr(plain, declaration):
            setattr(wrapped, declaration, getattr(plain, declaration))
    return wrapped


def register[C: type](name: str) -> Callable[[C], C]:
    """A decorator that makes a class with ``adapt`` available under ``name``, to `get_method` and to suites.

    The options of a plain class are its constructor's arguments. Those of a `bench.Method` are its annotated
    attributes. docs/own-methods.md has examples.
    """

    def decorate(cls: C) -> C:
        if not hasattr(cls, "adapt"):
            raise UsageError(f"{cls.__name__} has no adapt(model, y, physics, *, seeds, observe, redraw)")
        if name in _files() and cls.__module__ != module_name(_files()[name]):
            raise UsageError(f"the name {name!r} belongs to a built-in method; register yours under another")
        method = cls if issubclass(cls, Method) else _as_method(cls)
        method.name, method.label = name, vars(cls).get("label") or name
        _REGISTERED[name] = method
        _CODE_WHEN_LOADED[method] = _code_on_disk(method)
        return cls

    return decorate


def _files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(bundled("methods").glob("[a-z]*.py"))}


def _entry_points() -> dict[str, importlib.metadata.EntryPoint]:
    return {point.name: point for point in importlib.metadata.entry_points(group="bench.methods")}


def load_file(path: Path) -> list[str]:
    """Import a file of methods by its path, so that a user's own ``methods.py`` never stands in the way.

    Returns the names that it registers.
    """
    if not path.is_file() or path.suffix != ".py":
        raise UsageError(f"the plugin {path} is not a Python file")
    is_plugin, reads = path not in _files().values(), Reads()
    with noting_reads(reads) if is_plugin else nullcontext():
        module = import_file(path, look_beside=is_plugin).__name__
    names = [name for name, method in _REGISTERED.items() if method.__module__ == module]
    for name in names:
        method_reads(_REGISTERED[name]).update(reads)
    return names


def reload_if_edited(name: str) -> None:
    """Load the method's file again if it, a helper or a file that it read has changed. The user's imports stay."""
    method = method_class(name)
    if method.__module__.startswith(FILE_MODULES) and (method_code(method) is None or any_edited(method_reads(method))):
        load_file(Path(sys.modules[method.__module__].__file__ or ""))


def importable(name: str) -> bool:
    """Whether another process can find the method: not if it was registered by a script or a notebook."""
    return method_class(name).__module__.startswith(FILE_MODULES) or name in _entry_points()


def built_in(name: str) -> bool:
    return name in _files()


def installed_methods() -> list[str]:
    return [name for name in _entry_points() if not built_in(name)]


def method_names() -> list[str]:
    return list({**_files(), **_entry_points(), **_REGISTERED})


def method_summaries() -> dict[str, str]:
    """One line on each method, found without importing any."""
    lines = {name: f"from {point.value}" for name, point in _entry_points().items()}
    for name, path in _files().items():
        lines[name] = (ast.get_docstring(ast.parse(path.read_bytes())) or "").partition("\n")[0]
    return lines


def method_class(name: str) -> type[Method]:
    if name not in _REGISTERED:
        if name in _files():
            load_file(_files()[name])
        elif name in _entry_points():
            loaded = _entry_points()[name].load()
            if name not in _REGISTERED and isinstance(loaded, type):
                register(name)(loaded)
    if name not in _REGISTERED:
        raise unknown("method", name, method_names())
    return _REGISTERED[name]


def get_method(name: str, /, **options: Any) -> Method:
    """The method ``name``, ready for its ``adapt``. docs/methods.md lists the methods and their options.

    An option that is not given takes its tuned default. An unknown one is refused.
    """
    return tuned_method(name, None, options)


def tuned_method(name: str, choice: Choice | None, options: Mapping[str, Any]) -> Method:
    """Later wins: the shipped choice, ``choice``, ``options``. Any ``variant`` but ``tuned`` takes no choice."""
    choices = [shipped_choices().get(name), choice] if options.get("variant", "tuned") == "tuned" else []
    chosen_by = {key: each for each in choices if each for key in each.chosen if key not in options}
    tuned = {key: each.chosen[key] for key, each in chosen_by.items()}
    method = validated(method_class(name), tuned | dict(options), f"the options of {name}")
    if "lr" not in chosen_by:
        return method
    rate = chosen_by["lr"].rate(method.planned_steps(False), method.settling_steps)
    return validated(type(method), tuned | dict(options) | {"lr": rate}, f"the options of {name}")
