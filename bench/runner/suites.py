"""Composing a suite, its scale and the user's overrides with Hydra."""

from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from hydra import compose, initialize
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import OmegaConf

from bench.errors import UsageError, unknown, validated
from bench.locations import SUITES
from bench.runner.config import Config, Grid, Whole
from bench.yaml_files import read_yaml

GROUP = "bench_suites"
SCALES = {"quick": ["quick"], "full": ["full"], "reference": ["full", "reference"]}  # the sections that each applies


def builtin_suites() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SUITES.glob("*.yaml"))}


def _compose(path: Path) -> dict[str, Any]:
    """The suite in ``path``, laid over the built-in suites in its ``defaults`` list."""
    pending, store = {"_chosen": path}, ConfigStore.instance()
    while pending:
        name, source = pending.popitem()
        node = read_yaml(source)
        parents = node.get("defaults", [])
        parents = [parent for parent in (parents if isinstance(parents, list) else [parents]) if parent != "_self_"]
        for parent in parents:
            if str(parent) not in builtin_suites():
                raise unknown(f"suite in the defaults of {source}:", parent, builtin_suites())
            pending[parent] = builtin_suites()[parent]
        store.store(name, node | {"defaults": [*parents, "_self_"]}, GROUP, "_global_")
    try:
        with nullcontext() if GlobalHydra.instance().is_initialized() else initialize(version_base="1.3"):
            return OmegaConf.to_container(compose(f"{GROUP}/_chosen"))  # type: ignore[return-value]
    except HydraException as error:
        raise UsageError(f"{path}: {error}") from None


def _merge(*layers: Any) -> dict[str, Any]:
    """Later layers win; mappings are merged and lists replaced."""
    merged: dict[str, Any] = {}
    for layer in layers:
        if not isinstance(layer, Mapping):
            raise UsageError(f"expected a mapping of keys to values, found {layer!r}")
        for key, value in layer.items():
            nested = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
            merged[key] = _merge(merged[key], value) if nested else value
    return merged


def _plain(value: Any) -> Any:
    """Python callers may pass tuples and paths."""
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value


def load_config(suite: str | Path, scale: str, overrides: Mapping[str, Any]) -> Config:
    """In rising priority: the suite, its scale, a part, the part's scale, ``overrides``."""
    path = builtin_suites().get(str(suite), Path(suite))
    if not path.is_file():
        raise unknown("suite", str(suite), [*builtin_suites(), "or the path of a YAML file"])
    if scale not in SCALES:
        raise unknown("scale", scale, SCALES)

    def at_scale(values: Any) -> dict[str, Any]:
        values = _merge(values or {})
        common = {key: value for key, value in values.items() if key not in SCALES}
        return _merge(common, *(values.get(section) or {} for section in SCALES[scale]))

    composed = _compose(path)
    base, given = at_scale(composed), {key: _plain(value) for key, value in overrides.items()}
    parts = _merge(base.pop("parts", None) or {"main": {}})
    if "methods" in given:
        base.pop("leave_out", None)  # a method that is asked for by name is run
    everything = _merge({"add_plugins": suite in builtin_suites() and "methods" not in given}, base, given)
    # A suite drops a table that it inherits by setting it to null.
    everything["tables"] = {
        name: table for name, table in _merge(everything.get("tables") or {}).items() if table is not None
    }
    for key in everything:
        if key not in (keys := [*Grid.model_fields, *Whole.model_fields]):
            raise unknown("key", key, keys)
    whole = validated(Whole, {key: everything[key] for key in everything if key in Whole.model_fields}, path.stem)
    for name in [*whole.only, *(name for table in whole.tables.values() for name in table.parts)]:
        if name not in parts:
            raise unknown("part", name, parts)
    base, given = ({key: layer[key] for key in layer if key in Grid.model_fields} for layer in (base, given))
    grids = {}
    for name, part in parts.items():
        if name in (whole.only or parts):
            # The token training of a `quick` section is for weights that are missing. Any other is a request.
            asked_to_train = any("training" in layer for layer in (composed, _merge(part or {}), given))
            defaults = {"keep_shipped": scale == "quick" and not asked_to_train}
            grids[name] = validated(Grid, _merge(defaults, base, at_scale(part), given), path.stem)
    named = [entry.name for grid in grids.values() for entry in grid.methods]
    for name in whole.leave_out if "leave_out" in overrides else ():
        if name not in named:
            raise unknown("method to leave out:", name, dict.fromkeys(named))
    whole = whole.model_copy(update={"leave_out": [name for name in whole.leave_out if name in named]})
    for name, grid in grids.items():
        kept = [entry for entry in grid.methods if entry.name not in whole.leave_out]
        grids[name] = validated(Grid, dict(grid) | {"methods": kept}, path.stem)
    return Config(suite=path.stem, scale=scale, parts=grids, **dict(whole))  # type: ignore[arg-type]
