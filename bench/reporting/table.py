"""Rows averaged into a table, apart from any output format."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from bench.reporting.arrange import arrange
from bench.reporting.captions import caption
from bench.reporting.cells import DASH, SHORT, Table, legend, plain
from bench.reporting.comparable import comparable
from bench.reporting.conventions import in_convention
from bench.reporting.intervals import intervals_table, tied_with_best
from bench.reporting.layout import Layout
from bench.reporting.means import FLAGS, cell_means
from bench.reporting.names import HEADINGS, headings, named
from bench.reporting.notes import NOT_MEASURED, PUBLISHED, UNLIKE, details, how_to_read, partial_notes, warnings
from bench.reporting.paired_tests import paired_tests_table
from bench.reporting.published import published_cells
from bench.reporting.summary import summary_tables
from bench.settings import validated


def _row_dimensions(rows: pd.DataFrame, layout: Layout) -> list[str]:
    """The layout's, and each other that varies within a cell or between the methods that are ranked together."""
    chosen: list[str] = list(layout.rows)
    for dimension in HEADINGS:
        cell = [*chosen, *layout.columns]
        if dimension in (*cell, "subject", "size"):
            continue
        # A method that uses a denoiser has that as its backbone, and is still ranked with the others.
        place = [name for name in cell if name != "label" or dimension == "backbone"]
        if rows.groupby(["protocol", *place])[dimension].nunique().max() > 1:
            chosen.insert(len(chosen) - len(layout.rows), dimension)
    return chosen


def _with_published(means: pd.DataFrame, printed: pd.DataFrame) -> pd.DataFrame:
    """The paper's figures join the measured ones, without marks or ranks."""
    unmarked = dict.fromkeys((*FLAGS, "tied"), False)
    unranked = {name: 0 for name in means if name.endswith("_rank")}
    quoted = printed.assign(group="Published", published=True, ok=True, **unmarked, **unranked)
    return pd.concat([means, quoted], ignore_index=True)


def _numbers(means: pd.DataFrame, dimensions: list[str], layout: Layout) -> pd.DataFrame:
    """The table's CSV."""
    figures = list(dict.fromkeys(("psnr", "ssim", *layout.shown_metrics)))
    if layout.sd:
        figures += [f"{metric}_sd" for metric in figures]
    status = means.ok.map({True: "ok", False: "not measured"})
    status = status.mask(means.failed, "failed").mask(means.published, "published")
    numbers = means[[*dimensions, *figures, "images"]].assign(status=status, below_budget=means.short)
    if layout.convention != "image":
        numbers["convention"] = layout.convention
    if layout.ties:
        numbers["tied"] = means.tied
    return numbers


def _is_shown(means: pd.DataFrame, place: list[str]) -> pd.Series:
    """For each cell: whether any method in its setting has figures or has failed. If none has, all are shown."""
    was_tried = means.ok | means.failed
    if not was_tried.any():
        return pd.Series(True, means.index)
    return was_tried.groupby([means[dimension] for dimension in place]).transform("any")


def _table(
    name: str, layout: Layout, rows: pd.DataFrame, run: pd.DataFrame, record: Mapping[str, Any], published: bool
) -> Table:
    down, across = _row_dimensions(rows, layout), list[str](layout.columns)
    dimensions = down + across
    place = [dimension for dimension in dimensions if dimension != "label"]
    alike = comparable(rows, ["protocol", *place])
    ranked = bool((rows.protocol == "single").all())
    is_yardstick = rows.oracle | (rows.label == layout.matched)
    means = cell_means(alike.assign(oracle=is_yardstick), dimensions, layout.shown_metrics, ranked)
    intervals = intervals_table(name, rows, run, means, dimensions, record)
    if layout.ties and ranked and "label" in means:
        means["tied"] = tied_with_best(alike, means, dimensions)

    is_shown = _is_shown(means, place)
    shown, shown_rows = means[is_shown], rows.merge(means.loc[is_shown, place].drop_duplicates())
    notes = partial_notes(means, is_shown, place)
    if not alike.status.equals(rows.status):
        notes.append(UNLIKE)

    suite, labels = record["config"]["suite"], None if published else layout.published
    printed = published_cells(suite, name.removesuffix("_redrawn"), shown[place].drop_duplicates(), labels)
    if len(printed) and "label" in means and layout.convention == "image":
        means, shown = _with_published(means, printed), _with_published(shown, printed)
        notes.append(PUBLISHED)

    methods_across = across == ["label"]
    is_grouped = methods_across and shown.group.nunique() > 1
    columns, body = arrange(shown, down, ["group", "label"] if is_grouped else across, layout)
    if not notes and any(value == plain(DASH) for _, values in body for value in values):
        notes.append(NOT_MEASURED)
    marks = legend(body, SHORT if shown.short[shown.ok].any() else "")
    return Table(
        name,
        caption=caption(layout, shown_rows, record),
        stub=tuple(headings(rows)[dimension] for dimension in down),
        columns=columns,
        rows=body,
        means=_numbers(means, dimensions, layout),
        notes=[*marks, *notes, *warnings(layout, shown_rows, record)],
        details=details(layout, shown_rows, record),
        reading=how_to_read(layout, shown_rows),
        metrics=tuple(metric.upper() for metric in layout.shown_metrics),
        ranked=any(means[f"{metric}_rank"].any() for metric in layout.shown_metrics),
        methods_across=methods_across and not layout.extras,
        grouped=is_grouped,
        intervals=intervals,
    )


def _companions(name: str, layout: Layout, rows: pd.DataFrame, record: Mapping[str, Any]) -> list[Table]:
    """The further tables that a layout asks for, of its `named` rows under the protocol ``single``."""
    tables = []
    if layout.summary:
        tables += summary_tables(name, comparable(rows, ["part"]), layout.matched, record)
    if layout.tests or layout.against:
        dimensions = [*_row_dimensions(rows, layout), *layout.columns]
        if tests := paired_tests_table(name, layout, rows, dimensions, record):
            tables.append(tests)
    return tables


def build_tables(
    rows: pd.DataFrame, record: Mapping[str, Any], published: bool = False, ties: bool = False, **options: Any
) -> list[Table]:
    """The run's tables; each protocol gets its own. ``published`` adds all the paper's figures for the same cells.

    ``ties`` and any ``options`` replace those fields in every `Layout`.
    """
    layouts = record["config"]["tables"] or {"table": {"caption": record["config"]["title"]}}
    if ties:
        options["ties"] = True
    tables = []
    for name, values in layouts.items():
        layout = validated(Layout, values | options, f"the table {name}")
        run = in_convention(rows, layout.convention)
        chosen = run[run.part.isin(layout.parts)] if layout.parts else run
        for protocol, group in chosen.groupby("protocol", sort=False):
            title = name if protocol == "single" else f"{name}_{protocol}"
            tables.append(_table(title, layout, named(group), named(run), record, published))
            if protocol == "single":
                tables += _companions(name, layout, named(group), record)
    return tables
