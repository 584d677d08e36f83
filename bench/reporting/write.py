"""Writing a run's tables as LaTeX, Markdown and CSV."""

import re
from typing import Any

import pandas as pd
from tabulate import tabulate

from bench import ownership
from bench.reporting.cells import Table, Value
from bench.reporting.csv_files import as_text
from bench.reporting.latex import latex_document, latex_table
from bench.reporting.outputs import restore_lists
from bench.reporting.rows import RunFolder
from bench.reporting.shared import SharedRun
from bench.reporting.table import build_tables

SMALL_FIGURES = ("nmse", "nmse_sd", "difference", "p", "p_holm")
MARKDOWN_STYLES = ("{}", "**{}**", "<ins>{}</ins>")  # by rank


def _escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", " ".join(text.split()))


def _markdown_cell(value: Value) -> str:
    figures = (MARKDOWN_STYLES[figure.rank].format(_escape_markdown(figure.text)) for figure in value.figures)
    return "/".join(figures) + value.mark


def markdown_table(table: Table) -> str:
    """The cells, the caption, and a list of the notes."""
    header = [*table.stub, *(" ".join(column) for column in table.headings)]
    body = [[*map(_escape_markdown, stub), *map(_markdown_cell, values)] for stub, values in table.rows]
    grid = tabulate(body, list(map(_escape_markdown, header)), "github", disable_numparse=True)
    legend = " **Best** and <ins>second best</ins>." if table.ranked else ""
    notes = "\n".join(f"- {_escape_markdown(note)}" for note in table.all_notes)
    return "\n\n".join(filter(None, [grid, _escape_markdown(table.caption) + legend, notes])) + "\n"


def csv_text(frame: pd.DataFrame) -> str:
    text = frame.select_dtypes(exclude=["number", "bool"])
    digits = {name: 8 if name in SMALL_FIGURES else 4 for name in frame}
    rounded = frame.assign(**{name: as_text(text[name]) for name in text}).round(digits)
    return rounded.to_csv(index=False, lineterminator="\n")


def write_tables(folder: RunFolder, published: bool = False, ties: bool = False, **options: Any) -> list[Table]:
    """Write ``tables/`` from the stored rows, and return the tables. ``options`` are as in `build_tables`."""
    run = SharedRun(folder.path)
    record = run.record()
    built = build_tables(run.rows(), record, published, ties, **options)
    tables = [table for main in built for table in main.with_intervals]
    files = {"document.tex": latex_document(tables)}
    for table in tables:
        files |= {
            f"{table.name}.tex": latex_table(table),
            f"{table.name}.md": markdown_table(table),
            f"{table.name}.csv": csv_text(table.means),
        }
    restore_lists(folder, record["config"])
    for name in files:  # none is written unless all may be
        ownership.check(folder.path / "tables" / name)
    for name, text in files.items():
        ownership.write_text(folder.path / "tables" / name, text)
    ownership.keep_only(folder.path / "tables", files)
    return built
