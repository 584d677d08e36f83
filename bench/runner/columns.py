"""From a grid's method entries to configured methods."""

import itertools
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from bench import limits
from bench.adaptation.method import Method
from bench.choices import Choice, read_choices, tuned_file
from bench.errors import UsageError
from bench.registry import method_class, reload_if_edited, tuned_method
from bench.runner.config import Entry, Grid, GroupBy
from bench.runner.options import Options

GROUP_LABELS = {"subject": "per subject", "dataset": "per data set"}


@dataclass(frozen=True)
class Column:
    entry: Entry
    label: str
    method: Method
    budget: int  # the steps that its source takes here
    options: Options
    group_by: GroupBy


def _method(entry: Entry, grid: Grid, tuned: Choice | None, given: Mapping[str, Any]) -> Method:
    """Later wins: ``tuned``, ``budgets``, the entry's options, ``step_limit``, ``method.NAME.KEY``, ``steps``."""
    budget = {"steps": grid.budgets[entry.name]} if entry.name in grid.budgets else {}
    options = budget | entry.options | dict(given)
    own_steps = getattr(tuned_method(entry.name, tuned, options), "steps", None)
    if own_steps is not None:
        if grid.steps is not None:
            options["steps"] = grid.steps
        elif grid.step_limit is not None and "steps" not in given:
            options["steps"] = min(own_steps, grid.step_limit)
    method = tuned_method(entry.name, tuned, options)
    limits.check(method.planned_steps(False), limits.MOST_STEPS, f"steps of {entry.name}")
    return method


def _group_by(entry: Entry, grid: Grid, method: Method) -> GroupBy:
    """A method that does not fit groups takes each image on its own, whatever the grid says."""
    group_by = entry.group_by or grid.group_by
    if group_by == "image" or not method.can_fit_groups():
        if entry.group_by not in (None, "image"):
            raise UsageError(f"{entry.name} takes each image on its own; remove group_by from its entry")
        return "image"
    if method.redraws and "redrawn" in grid.protocols:
        raise UsageError(f"the protocol redrawn takes each image on its own, so it cannot go with group_by={group_by}")
    return group_by


def _label(entry: Entry, method: Method, given: Mapping[str, Any], swept: Collection[str], group_by: GroupBy) -> str:
    """The heading, followed by whatever tells this column from others of its method."""
    from_entry = {} if entry.label else {key: value for key, value in entry.options.items() if key not in given}
    from_sweep = {key: value for key, value in given.items() if key in swept or key in entry.options}
    details = [f"{key}={value}" for key, value in (from_entry | from_sweep).items()]
    if group_by != "image":
        details.append(GROUP_LABELS[group_by])
    if entry.oracle:
        details.append("oracle")
    heading = entry.label or method.label
    return f"{heading} ({', '.join(details)})" if details else heading


def _configure(entry: Entry, grid: Grid, tuned: Choice | None) -> list[Column]:
    """A column for each combination of the values under ``method.NAME``."""
    limits.check(grid.option_count(entry.name), limits.MOST_LISTED, f"settings of method.{entry.name}")
    options = grid.method.get(entry.name, {})
    lists = {key: value if isinstance(value, list) else [value] for key, value in options.items()}
    if not all(lists.values()):
        raise UsageError(f"method.{entry.name} has an empty list of values")
    swept = [key for key, values in lists.items() if len(values) > 1]
    columns = []
    for values in itertools.product(*lists.values()):
        given = dict(zip(lists, values, strict=True))
        method = _method(entry, grid, tuned, given)
        budget = grid.budgets.get(entry.name, method.full_budget)
        group_by = _group_by(entry, grid, method)
        label = _label(entry, method, given, swept, group_by)
        columns.append(Column(entry, label, method, budget, Options(method), group_by))
    return columns


def columns_of(grid: Grid) -> list[Column]:
    tuned = read_choices(tuned_file(grid.tuned)) if grid.tuned else {}
    for name in {entry.name for entry in grid.methods}:
        reload_if_edited(name)
    for name in (*grid.method, *grid.budgets, *tuned):  # a mistyped option is refused even where its method is not run
        _configure(Entry(name=name), grid, tuned.get(name))
    columns = [column for entry in grid.methods for column in _configure(entry, grid, tuned.get(entry.name))]
    labels = [column.label for column in columns]
    for column in columns:
        declared = method_class(column.entry.name)
        if grid.physics not in declared.modalities:
            raise UsageError(f"{declared.name} works on {' and '.join(declared.modalities)}, not on {grid.physics}")
        if labels.count(column.label) > 1:
            raise UsageError(f"two methods have the label {column.label!r}; give each its own")
    return columns
