"""The layers of a suite, and how Hydra and OmegaConf lay one over another."""

from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from hydra import compose, initialize
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from bench.errors import UsageError, unknown
from bench.locations import SUITES
from bench.yaml_files import read_yaml

Layer = dict[str, Any]

HYDRA_GROUP = "bench_suites"
SCALES = {"quick": ["quick"], "full": ["full"], "reference": ["full", "reference"]}  # the sections that each applies
LISTS_OF_MAPPINGS = ("methods", "backbones")


def builtin_suites() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SUITES.glob("*.yaml"))}


def mapping(value: Any) -> Layer:
    """A copy of a section, which may have been left empty."""
    if value and not isinstance(value, Mapping):
        raise UsageError(f"expected a mapping of keys to values, found {value!r}")
    return dict(value or {})


def _plain(value: Any) -> Any:
    """Python callers may pass tuples and paths."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value


def as_layer(values: Any) -> Layer:
    """``values``, ready to merge. A lone method or backbone becomes a list, so that it replaces the earlier ones."""
    layer = _plain(mapping(values))
    for key, value in layer.items():
        if key in LISTS_OF_MAPPINGS and isinstance(value, Mapping):
            layer[key] = [value]
        elif key in SCALES and value:
            layer[key] = as_layer(value)
        elif key == "parts" and value:
            layer[key] = {name: part and as_layer(part) for name, part in mapping(value).items()}
    return layer


def merged(*layers: Layer) -> Layer:
    """Later layers win; mappings are merged and lists replaced. ``${...}`` stays text."""
    try:
        nodes = [OmegaConf.create(layer, flags={"allow_objects": True}) for layer in layers]
        return OmegaConf.to_container(OmegaConf.unsafe_merge(*nodes))  # type: ignore[return-value]
    except (OmegaConfBaseException, TypeError) as error:
        raise UsageError(f"a value does not fit the one that it overrides: {error}") from None


def at_scale(layer: Layer, scale: str) -> Layer:
    """The keys of a suite or a part, with those of its sections for ``scale`` laid over them."""
    common = {key: value for key, value in layer.items() if key not in SCALES}
    sections = [layer[section] for section in SCALES[scale] if layer.get(section)]
    return merged(common, *sections) if sections else common


def _parents(layer: Layer, source: Path) -> list[str]:
    defaults = layer.get("defaults", [])
    listed = defaults if isinstance(defaults, list) else [defaults]
    parents = [str(parent) for parent in listed if parent != "_self_"]
    for parent in parents:
        if parent not in builtin_suites():
            raise unknown(f"suite in the defaults of {source}:", parent, builtin_suites())
    return parents


def _hand_to_hydra(name: str, path: Path) -> None:
    """Hydra gets each file as `read_yaml` reads it, since its own reader turns a folder called 007 into a number."""
    layer = as_layer(read_yaml(path))
    parents = _parents(layer, path)
    for parent in parents:
        _hand_to_hydra(parent, builtin_suites()[parent])
    ConfigStore.instance().store(name, layer | {"defaults": [*parents, "_self_"]}, HYDRA_GROUP, "_global_")


def composed(path: Path) -> Layer:
    """The suite in ``path``, laid over the built-in suites in its ``defaults`` list."""
    _hand_to_hydra("_chosen", path)
    try:
        with nullcontext() if GlobalHydra.instance().is_initialized() else initialize(version_base="1.3"):
            return OmegaConf.to_container(compose(f"{HYDRA_GROUP}/_chosen"))  # type: ignore[return-value]
    except HydraException as error:
        raise UsageError(f"{path}: {error}") from None
