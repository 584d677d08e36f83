"""The error bars of a table: each cell's interval, its paired gain over the frozen model, and its worst image."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from bench.reporting.captions import data_and_scans
from bench.reporting.cells import DASH, SHORT, Heading, Table, Value, interval, legend, number, plain
from bench.reporting.conventions import unit_of
from bench.reporting.names import headings
from bench.reporting.statistics import MEASUREMENT, METHOD, SCAN, controls, estimate, paired

BOUNDS = {"mean": "", "low": "_low", "high": "_high"}
GAINS = {
    "single": "Gain is over the frozen model on the same scans.",
    "redrawn": "Protocol redrawn, which does not rank methods. Gain is over the frozen model averaged over redrawn "
    "measurements, so is what adapting adds; total is over the frozen model with one, as published.",
}


def tied_with_best(rows: pd.DataFrame, means: pd.DataFrame, dimensions: list[str]) -> pd.Series:
    """For each row of ``means``: whether its paired difference from the best method there may be zero."""
    place = [dimension for dimension in dimensions if dimension != "label"]
    leading = means[means.ok & ~means.oracle].sort_values("psnr", ascending=False, kind="stable")
    best = rows.merge((leading.drop_duplicates(place) if place else leading[:1])[dimensions])
    behind = estimate(rows, paired(rows, best, MEASUREMENT), dimensions).reset_index(drop=True)
    return (behind["mean"] < 0) & ~(behind.high < 0) & ~means.oracle


def _figures(cell: Mapping[str, Any], kind: str, mark: str = "") -> list[Value]:
    sign = "" if kind == "psnr" else "+"
    return [plain(number(cell[kind], sign), mark), plain(interval(cell[f"{kind}_low"], cell[f"{kind}_high"], sign))]


def intervals_table(
    name: str,
    rows: pd.DataFrame,
    run: pd.DataFrame,
    means: pd.DataFrame,
    dimensions: list[str],
    record: Mapping[str, Any],
) -> Table | None:
    """For the `named` rows of one table, with controls from all the ``run``. None if no cell has two images."""
    protocol = rows.protocol.iloc[0]
    values = {"psnr": rows.psnr.where(rows.status == "ok"), "gain": paired(rows, controls(run, protocol), SCAN)}
    if protocol == "redrawn":
        values["total"] = paired(rows, controls(run, "single"), SCAN)
    found = {kind: estimate(rows, series, dimensions).reset_index(drop=True) for kind, series in values.items()}
    if found["psnr"].low.isna().all():
        return None
    numbers = means[dimensions].assign(
        **{kind + ending: frame[bound] for kind, frame in found.items() for bound, ending in BOUNDS.items()},
        worst_gain=found["gain"].worst,
        resampled=found["psnr"].resampled.fillna(DASH),
        below_budget=means.short,
    )
    gains = [kind for kind in found if kind != "psnr" and numbers[kind].notna().any()]
    body: list[tuple[Heading, list[Value]]] = []
    for cell in numbers[numbers.psnr.notna()].to_dict("records"):
        figures = _figures(cell, "psnr", SHORT if cell["below_budget"] else "")
        for kind in gains:
            figures += _figures(cell, kind)
            if kind == "gain":
                figures.append(plain(number(cell["worst_gain"], "+")))
        body.append((tuple(cell[dimension] for dimension in dimensions), [*figures, plain(cell["resampled"])]))
    titles = {"gain": ["Gain", "Interval", f"Worst {unit_of(rows)}"], "total": ["Total", "Interval"]}
    columns = ["PSNR", "Interval", *(title for kind in gains for title in titles[kind]), "Over"]
    caption = f"Error bars of {name}, in dB: {data_and_scans(rows, record)}."
    notes = [f"{METHOD}."]
    if gains or protocol == "redrawn":
        notes.append(GAINS[protocol])
    stub = tuple(headings(rows)[dimension] for dimension in dimensions)
    headed: list[Heading] = [(title,) for title in columns]
    return Table(f"{name}_intervals", caption, stub, headed, body, numbers, notes + legend(body))
