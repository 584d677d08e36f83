"""From a row of means for each cell to printed figures under headings."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from bench.reporting.cells import DASH, SHORT, TIED, UNCONVERGED, Figure, Heading, Value, plain
from bench.reporting.conventions import METRICS
from bench.reporting.layout import Layout


def _figure(cell: Mapping[str, Any], metric: str, with_deviation: bool) -> Figure:
    digits = 2 if cell["published"] else METRICS[metric].digits

    def printed(value: float) -> str:
        if pd.isna(value):
            return DASH
        return f"{value:.{digits}f}" if metric == "psnr" else f"{value:.{digits}f}".removeprefix("0")

    text = printed(cell[metric])
    if with_deviation and pd.notna(cell[f"{metric}_sd"]):
        text += f" ± {printed(cell[f'{metric}_sd'])}"
    return Figure(text, cell[f"{metric}_rank"])


def _value(cell: Mapping[str, Any] | None, layout: Layout) -> Value:
    if cell is None or not cell["ok"]:
        return plain("failed" if cell and cell["failed"] else DASH)
    figures = tuple(_figure(cell, metric, layout.sd) for metric in layout.shown_metrics)
    marks = {"unconverged": UNCONVERGED, "short": SHORT, "tied": TIED}
    return Value(figures, "".join(mark for flag, mark in marks.items() if cell[flag]))


def _extra(kind: str, cells: pd.DataFrame, first: pd.DataFrame) -> tuple[str, Value]:
    """A column that sums up a table's row. ``gain`` is over the first row."""
    heading, text = {
        "parameters": ("Parameters", "{:,.0f}"),
        "seconds": ("Seconds", "{:.2f}"),
        "gain": ("Mean gain", "{:+.2f}"),
    }[kind]
    values = (cells.psnr - first.psnr if kind == "gain" else cells[kind]).where(cells.ok & ~cells.published)
    return heading, plain(DASH if values.isna().any() else text.format(values.mean()))


def _grouped(headings: list[Heading]) -> list[Heading]:
    """In order of first appearance, with those that share their outer levels side by side."""
    order: dict[Heading, int] = {}
    for heading in headings:
        for depth in range(len(heading)):
            order.setdefault(heading[: depth + 1], len(order))
    return sorted(dict.fromkeys(headings), key=lambda h: [order[h[: depth + 1]] for depth in range(len(h))])


def _with_marked_methods(means: pd.DataFrame) -> pd.DataFrame:
    """A method that is below its budget in all its cells has the mark once, on its name."""
    if "label" not in means:
        return means
    measured = means[means.ok]
    always_short = measured.groupby("label").short.all()
    is_marked = means.label.isin(always_short.index[always_short])
    return means.assign(label=means.label.mask(is_marked, means.label + SHORT), short=means.short & ~is_marked)


def arrange(
    means: pd.DataFrame, down: list[str], across: list[str], layout: Layout
) -> tuple[list[Heading], list[tuple[Heading, list[Value]]]]:
    """The headings of the columns, and each row's heading and values."""
    means = _with_marked_methods(means)
    cells = {}
    for cell in means.to_dict("records"):
        cells[tuple(cell[name] for name in down), tuple(cell[name] for name in across)] = cell
    stubs = _grouped([stub for stub, _ in cells])
    columns = _grouped([column for _, column in cells])
    body = [(stub, [_value(cells.get((stub, column)), layout) for column in columns]) for stub in stubs]
    for kind in layout.extras:
        by_row = {stub: group.set_index(across) for stub, group in means.groupby(down)}
        for stub, values in body:
            heading, value = _extra(kind, by_row[stub], by_row[stubs[0]])
            values.append(value)
        blanks = ["" for _ in across[1:]]
        columns.append((*blanks, heading))
    return columns, body
