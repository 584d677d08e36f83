"""Methods by name: from ``methods/NAME.py`` first, then from the ``bench.methods`` entry points."""

import ast
import importlib.metadata
import importlib.util
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import pydantic

from bench.adaptation.method import Method
from bench.errors import UsageError, unknown, validated
from bench.hashing import digest
from bench.locations import bundled
from bench.tuning.choices import shipped_choices, with_tuned

C = TypeVar("C", bound=type)

FILE_MODULES = "bench_method_"
_REGISTERED: dict[str, type[Method]] = {}


def _as_method(plain: type) -> type[Method]:
    """Wrap any class that has ``adapt``. Its constructor's arguments become its options."""

    class Wrapped(Method):
        def adapt(self, *args: Any, **kwargs: Any) -> Any:
            return plain(**dict(self)).adapt(*args, **kwargs)

    options: dict[str, Any] = {
        p.name: (Any if p.annotation is p.empty else p.annotation, ... if p.default is p.empty else p.default)
        for p in inspect.signature(plain, eval_str=True).parameters.values()
        if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    }
    wrapped = pydantic.create_model(plain.__name__, __base__=Wrapped, __module__=plain.__module__, **options)
    for declaration in Method.__class_vars__:
        if hasattr(plain, declaration):
            setattr(wrapped, declaration, getattr(plain, declaration))
    return wrapped


def register(name: str) -> Callable[[C], C]:
    """Make a class with ``adapt`` available under ``name``. Subclass `bench.Method` to get typed, checked options."""

    def decorate(cls: C) -> C:
        if not hasattr(cls, "adapt"):
            raise UsageError(f"{cls.__name__} has no adapt(model, y, physics, *, seeds, observe, redraw)")
        if name in _files() and cls.__module__ != _module_name(_files()[name]):
            raise UsageError(f"the name {name!r} belongs to a built-in method; register yours under another")
        method = cls if issubclass(cls, Method) else _as_method(cls)
        method.name, method.label = name, vars(cls).get("label") or name
        _REGISTERED[name] = method
        return cls

    return decorate


def _files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(bundled("methods").glob("[a-z]*.py"))}


def _entry_points() -> dict[str, importlib.metadata.EntryPoint]:
    return {point.name: point for point in importlib.metadata.entry_points(group="bench.methods")}


def _module_name(path: Path) -> str:
    return f"{FILE_MODULES}{path.stem}_{digest(str(path.resolve()))[:8]}"


def load_file(path: Path) -> list[str]:
    """Import a file of methods by its path, so that a user's own ``methods.py`` never stands in the way.

    Returns the names that it registers.
    """
    name = _module_name(path)
    spec = importlib.util.spec_from_file_location(name, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise UsageError(f"the plugin {path} is not a Python file")
    if path not in _files().values() and str(path.resolve().parent) not in sys.path:
        sys.path.append(str(path.resolve().parent))  # a plugin may import the files beside it
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    return [method for method, cls in _REGISTERED.items() if cls.__module__ == name]


def importable(name: str) -> bool:
    """Whether another process can find the method: not if it was registered by a script or a notebook."""
    return method_class(name).__module__.startswith(FILE_MODULES) or name in _entry_points()


def installed_methods() -> list[str]:
    return [name for name in _entry_points() if name not in _files()]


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
    """The method ``name`` with these options over its tuned defaults; docs/methods.md lists them."""
    tuned = with_tuned(shipped_choices().get(name), options)
    method = validated(method_class(name), tuned, f"the options of {name}")
    if "lr" in tuned.keys() - options.keys() and (steps := method.planned_steps(False)) < method.settling_steps:
        return method.model_copy(update={"lr": tuned["lr"] * steps / method.settling_steps})
    return method
