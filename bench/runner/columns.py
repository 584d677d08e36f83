"""From a grid's method entries to configured methods."""

import itertools
from dataclasses import dataclass

from bench import limits
from bench.adaptation.method import Method
from bench.errors import UsageError
from bench.registry import method_class, reload_if_edited, tuned_method
from bench.runner.config import Entry, Grid
from bench.runner.options import Options
from bench.tuning.choices import Choice, read_choices, tuned_file


@dataclass(frozen=True)
class Column:
    entry: Entry
    label: str
    method: Method
    budget: int  # the steps that its source takes here
    options: Options


def _configure(entry: Entry, grid: Grid, tuned: Choice | None) -> list[Column]:
    """Later wins: ``tuned``, ``budgets``, the entry's options, ``step_limit``, ``method.NAME.KEY``, ``steps``."""
    budget = {"steps": grid.budgets[entry.name]} if entry.name in grid.budgets else {}
    given = {
        key: value if isinstance(value, list) else [value] for key, value in grid.method.get(entry.name, {}).items()
    }
    limits.check(grid.option_count(entry.name), limits.MOST_LISTED, f"settings of method.{entry.name}")
    columns = []
    for values in itertools.product(*given.values()):
        chosen = dict(zip(given, values, strict=True))
        options = budget | entry.options | chosen
        steps = getattr(tuned_method(entry.name, tuned, options), "steps", None)
        if steps is not None and grid.steps is not None:
            options["steps"] = grid.steps
        elif steps is not None and grid.step_limit is not None and "steps" not in chosen:
            options["steps"] = min(steps, grid.step_limit)
        method = tuned_method(entry.name, tuned, options)
        limits.check(method.planned_steps(False), limits.MOST_STEPS, f"steps of {entry.name}")
        shown = {} if entry.label else entry.options
        details = [f"{key}={value}" for key, value in shown.items() if key not in chosen]
        details += [f"{key}={value}" for key, value in chosen.items() if len(given[key]) > 1 or key in entry.options]
        details += ["oracle"] * entry.oracle
        label = (entry.label or method.label) + (f" ({', '.join(details)})" if details else "")
        columns.append(Column(entry, label, method, budget.get("steps", method.full_budget), Options(method)))
    if not columns:
        raise UsageError(f"method.{entry.name} has an empty list of values")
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
