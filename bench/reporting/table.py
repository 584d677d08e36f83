"""Rows averaged into a table, apart from any output format."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from bench.reporting.captions import caption, timed_on
from bench.reporting.cells import DASH, SHORT, TIED, UNCONVERGED, Figure, Heading, Table, Value, legend, plain
from bench.reporting.comparable import comparable
from bench.reporting.intervals import intervals_table, tied_with_best
from bench.reporting.layout import Layout
from bench.reporting.names import HEADINGS, headings, named
from bench.reporting.published import published_cells
from bench.reporting.rows import below_budget
from bench.reporting.summary import summary_tables

DIGITS = {"psnr": 2, "ssim": 3}


def _row_dimensions(rows: pd.DataFrame, layout: Layout) -> list[str]:
    """The layout's, and each other that varies within a cell or between the methods that are ranked together."""
    chosen: list[str] = list(layout.rows)
    for dimension in HEADINGS:
        cell = [*chosen, *layout.columns]
        if dimension in (*cell, "size"):
            continue
        # A method that uses a denoiser has that as its backbone, and is still ranked with the others.
        place = [name for name in cell if name != "label" or dimension == "backbone"]
        if rows.groupby(["protocol", *place])[dimension].nunique().max() > 1:
            chosen.insert(len(chosen) - len(layout.rows), dimension)
    return chosen


def _means(rows: pd.DataFrame, dimensions: list[str], ranked: bool) -> pd.DataFrame:
    """A cell has figures only if all its images do: never a mean over those that survived."""
    flagged = rows.assign(
        ok=(rows.status == "ok") & rows.psnr.notna(),
        failed=rows.status == "failed",
        unconverged=rows.notes.str.contains('"converged": false', regex=False),
        short=below_budget(rows),
    )
    how = dict.fromkeys(("psnr", "ssim", "seconds", "parameters"), "mean") | {"ok": "all", "sample": "nunique"}
    how |= dict.fromkeys(("failed", "unconverged", "short", "oracle"), "any") | {"group": "first"}
    means = flagged.groupby(dimensions, sort=False).agg(how).rename(columns={"sample": "images"}).reset_index()
    means["published"] = means["tied"] = False
    rivals = [means[dimension] for dimension in dimensions if dimension != "label"] or [means.index * 0]
    for metric, digits in DIGITS.items():
        means[metric] = means[metric].where(means.ok)
        peers = means[metric].round(digits).where(~means.oracle).groupby(rivals)
        rank, count = peers.rank("dense", ascending=False), peers.transform("count")
        means[f"{metric}_rank"] = rank.where((rank <= 2) & (rank < count) & ranked, 0).astype(int)
    return means


def _value(cell: Mapping[str, Any] | None, with_ssim: bool) -> Value:
    if cell is None or not cell["ok"]:
        return plain("failed" if cell and cell["failed"] else DASH)
    figures = [Figure(f"{cell['psnr']:.2f}", cell["psnr_rank"])]
    if with_ssim:
        figures.append(Figure(f"{cell['ssim']:.{2 if cell['published'] else 3}f}".removeprefix("0"), cell["ssim_rank"]))
    return Value(tuple(figures), UNCONVERGED * cell["unconverged"] + SHORT * cell["short"] + TIED * cell["tied"])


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


def _table(
    name: str, layout: Layout, rows: pd.DataFrame, run: pd.DataFrame, record: Mapping[str, Any], published: bool
) -> Table:
    down, across = _row_dimensions(rows, layout), list[str](layout.columns)
    place = [dimension for dimension in down + across if dimension != "label"]
    alike = comparable(rows, ["protocol", *place])
    ranked = bool((rows.protocol == "single").all())
    means = _means(alike.assign(oracle=rows.oracle | (rows.label == layout.matched)), down + across, ranked)
    intervals = intervals_table(name, rows, run, means, down + across, record)
    if layout.ties and ranked and "label" in means:
        means["tied"] = tied_with_best(alike, means, down + across)
    places = means[place].drop_duplicates()
    printed = published_cells(
        record["config"]["suite"], name.removesuffix("_redrawn"), places, None if published else layout.published
    )
    if quoting := len(printed) > 0 and "label" in means:
        unranked = dict.fromkeys(("failed", "unconverged", "short", "tied"), False) | {"psnr_rank": 0, "ssim_rank": 0}
        means = pd.concat(
            [means, printed.assign(group="Published", published=True, ok=True, **unranked)], ignore_index=True
        )
    across = ["group", "label"] if across == ["label"] and means.group.nunique() > 1 else across
    cells = {(tuple(c[d] for d in down), tuple(c[d] for d in across)): c for c in means.to_dict("records")}
    stubs, columns = (_grouped([key[side] for key in cells]) for side in (0, 1))
    body = [(stub, [_value(cells.get((stub, column)), layout.ssim) for column in columns]) for stub in stubs]
    by_row = {stub: group.set_index(across) for stub, group in means.groupby(down)} if layout.extras else {}
    for kind in layout.extras:
        for stub, values in body:
            heading, value = _extra(kind, by_row[stub], by_row[stubs[0]])
            values.append(value)
        columns.append(("",) * (len(across) - 1) + (heading,))
    text = caption(layout.caption, rows, record, layout.ssim)
    if not alike.status.equals(rows.status):
        text += " A method that lacks some of the scans that its rivals have is a dash."
    if "seconds" in layout.extras:
        text += f" {timed_on(rows)}"
    if quoting:
        text += " Published figures are those of AdaptNet's paper, on its own images and weights, and are not ranked."
    stub = tuple(headings(rows)[dimension] for dimension in down)
    numbers = means[[*down, *layout.columns, "psnr", "ssim", "images"]].assign(
        status=means.ok.map({True: "ok", False: "not measured"})
        .mask(means.failed, "failed")
        .mask(means.published, "published"),
        below_budget=means.short,
        **({"tied": means.tied} if layout.ties else {}),
    )
    return Table(
        name,
        text + legend(body),
        stub,
        columns,
        body,
        numbers,
        bool(means.psnr_rank.any()),
        "group" in across,
        intervals,
    )


def build_tables(
    rows: pd.DataFrame, record: Mapping[str, Any], published: bool = False, ties: bool = False
) -> list[Table]:
    """The run's tables; each protocol gets its own. ``published`` adds all the paper's figures for the same cells."""
    layouts = record["config"]["tables"] or {"table": {"caption": record["config"]["title"]}}
    tables, run = [], named(rows)
    for name, values in layouts.items():
        layout = Layout(**values | ({"ties": True} if ties else {}))
        chosen = rows[rows.part.isin(layout.parts)] if layout.parts else rows
        for protocol, group in chosen.groupby("protocol", sort=False):
            shown = named(group)
            title = name if protocol == "single" else f"{name}_{protocol}"
            tables.append(_table(title, layout, shown, run, record, published))
            if layout.summary and protocol == "single":
                tables += summary_tables(name, comparable(shown, ["part"]), layout.matched, record)
    return tables
