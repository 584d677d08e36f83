"""From a suite, its scale and the user's overrides to a checked configuration."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from bench.errors import unknown
from bench.runner.config import Config, Grid, RunKeys
from bench.runner.layers import SCALES, Layer, as_layer, at_scale, builtin_suites, composed, mapping, merged
from bench.settings import Settings, validated


def _suite_file(suite: str | Path) -> Path:
    path = builtin_suites().get(str(suite), Path(suite))
    if not path.is_file():
        raise unknown("suite", str(suite), [*builtin_suites(), "or the path of a YAML file"])
    return path


def _keys_of(schema: type[Settings], layer: Layer) -> Layer:
    return {key: value for key, value in layer.items() if key in schema.model_fields}


def _run_keys(values: Layer, parts: Collection[str], where: str) -> RunKeys:
    """The keys that hold for the whole run. A suite drops a table that it inherits by setting it to null."""
    known = [*Grid.model_fields, *RunKeys.model_fields]
    for key in values:
        if key not in known:
            raise unknown("key", key, known)
    tables = {name: table for name, table in mapping(values.get("tables")).items() if table is not None}
    keys = validated(RunKeys, _keys_of(RunKeys, values) | {"tables": tables}, where)
    in_tables = [name for table in keys.tables.values() for name in table.parts]
    for name in [*keys.only, *in_tables]:
        if name not in parts:
            raise unknown("part", name, parts)
    return keys


def _without(grid: Grid, methods: Collection[str], where: str) -> Grid:
    kept = [entry for entry in grid.methods if entry.name not in methods]
    return validated(Grid, dict(grid) | {"methods": kept}, where)


def load_config(suite: str | Path, scale: str, overrides: Mapping[str, Any]) -> Config:
    """In rising priority: the suite, its scale, a part, the part's scale, ``overrides``."""
    path = _suite_file(suite)
    if scale not in SCALES:
        raise unknown("scale", scale, SCALES)
    written, given = composed(path), as_layer(overrides)
    base = at_scale(written, scale)
    parts = base.pop("parts", None) or {"main": {}}
    if "methods" in given:
        base.pop("leave_out", None)  # a method that is asked for by name is run
    add_plugins = suite in builtin_suites() and "methods" not in given
    shared = merged({"add_plugins": add_plugins}, base, given)
    keys = _run_keys(shared, parts, path.stem)

    def grid_of(part: Layer) -> Grid:
        # The token training of a `quick` section is for weights that are missing. Any other is a request.
        asked_to_train = any("training" in layer for layer in (written, part, given))
        defaults = {"keep_shipped": scale == "quick" and not asked_to_train}
        values = merged(defaults, _keys_of(Grid, base), at_scale(part, scale), _keys_of(Grid, given))
        return validated(Grid, values, path.stem)

    chosen = keys.only or parts
    grids = {name: grid_of(mapping(part)) for name, part in parts.items() if name in chosen}
    methods = dict.fromkeys(entry.name for grid in grids.values() for entry in grid.methods)
    absent = [name for name in keys.leave_out if name not in methods]
    if absent and "leave_out" in given:
        raise unknown("method to leave out:", absent[0], methods)
    left_out = [name for name in keys.leave_out if name in methods]
    grids = {name: _without(grid, left_out, path.stem) for name, grid in grids.items()}
    keys = keys.model_copy(update={"leave_out": left_out})
    return Config(suite=path.stem, scale=scale, parts=grids, **dict(keys))  # type: ignore[arg-type]
