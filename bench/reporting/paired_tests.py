"""Whether each method differs from one rival on the same scans: paired t-tests with Holm's correction."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from bench.errors import UsageError, unknown
from bench.reporting.captions import data_and_scans
from bench.reporting.cells import DASH, Heading, Table, Value, plain
from bench.reporting.conventions import METRICS, unit_of
from bench.reporting.layout import Layout
from bench.reporting.names import headings
from bench.reporting.statistics import MEASUREMENT, controls, independent_units, paired

LEVEL = 0.05


def holm(p_values: pd.Series) -> pd.Series:
    """Holm's adjusted p-values. Missing ones do not count as tests."""
    rising = p_values.dropna().sort_values()
    return (rising * np.arange(len(rising), 0, -1)).cummax().clip(upper=1).reindex(p_values.index)


def _p_value(differences: pd.Series) -> float:
    """Student's two-sided test that the mean is zero. There is none for one value, or for equal ones."""
    if not differences.std() > 1e-12:
        return np.nan
    return float(2 * stats.t.sf(abs(differences.mean() / differences.sem()), len(differences) - 1))


def _tested(rows: pd.DataFrame, differences: pd.Series, dimensions: list[str]) -> pd.DataFrame:
    """For each cell with all its differences: their mean over the independent units, its p-value, and the units."""
    units, described = independent_units(rows, differences, dimensions)
    by_cell = (units["sum"] / units["count"]).groupby("cell")
    found = pd.DataFrame({"difference": by_cell.mean(), "p": by_cell.agg(_p_value), "over": described})
    cells = rows.groupby(dimensions, sort=False, dropna=False).size().index.to_frame(index=False)
    return cells.join(found, how="inner")


def _rival(rows: pd.DataFrame, label: str | None) -> pd.DataFrame:
    if label is None:
        frozen = controls(rows, "single")
        if frozen.empty:
            raise UsageError("the tests need a rival: add pretrained to the methods, or name a label under against")
        return frozen
    if label not in set(rows.label):
        raise unknown("label to test against", label, rows.label.unique())
    return rows[rows.label == label]


def _p_text(p: float) -> str:
    if pd.isna(p):
        return DASH
    text = "<0.001" if p < 0.001 else f"{p:.3f}"
    return f"{text} *" if p < LEVEL else text


def paired_tests_table(
    name: str, layout: Layout, rows: pd.DataFrame, dimensions: list[str], record: Mapping[str, Any]
) -> Table | None:
    """``NAME_tests`` for the `named` rows of one table. None if no method shares its scans with the rival."""
    rival = _rival(rows, layout.against)
    others = rows.drop(rival.index)
    others = others[~others.oracle]
    if others.empty:
        return None
    on = [*MEASUREMENT, "backbone"] if "backbone" in dimensions else MEASUREMENT
    tested = [
        _tested(others, paired(others, rival, on, metric), dimensions).assign(metric=metric)
        for metric in layout.shown_metrics
    ]
    numbers = pd.concat(tested).sort_index(kind="stable").reset_index(drop=True)
    if numbers.empty:
        return None
    numbers["p_holm"] = holm(numbers.p)
    body: list[tuple[Heading, list[Value]]] = []
    for test in numbers.to_dict("records"):
        metric = METRICS[test["metric"]]
        figures = [f"{test['difference']:+z.{metric.digits}f}", _p_text(test["p_holm"]), test["over"]]
        body.append(((*(test[dimension] for dimension in dimensions), metric.heading), [*map(plain, figures)]))
    caption = f"Each method of {name} minus {rival.label.iloc[0]}, on the same scans: {data_and_scans(rows, record)}."
    notes = [
        f"Two-sided paired t-tests, over subjects where there are five or more and else over {unit_of(rows)}s.",
        f"p has Holm's correction for the {numbers.p.count()} tests here, and * marks p < {LEVEL}.",
    ]
    stub = (*(headings(rows)[dimension] for dimension in dimensions), "Metric")
    return Table(f"{name}_tests", caption, stub, [("Difference",), ("p",), ("Over",)], body, numbers, notes)
