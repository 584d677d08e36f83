"""Writing a run's tables as LaTeX, Markdown and CSV, and as text for the terminal."""

import re
from collections.abc import Callable
from typing import Any

import pandas as pd
from tabulate import tabulate

from bench import ownership
from bench.reporting.cells import Table
from bench.reporting.csv_files import as_text
from bench.reporting.latex import latex_document, latex_table
from bench.reporting.outputs import restore_lists
from bench.reporting.rows import RunFolder
from bench.reporting.shared import SharedRun
from bench.reporting.table import build_tables

SMALL_FIGURES = ("nmse", "nmse_sd", "difference", "p", "p_holm")


def _grid(table: Table, styles: tuple[str, str, str], escape: Callable[[str], str], joint: str, form: str) -> str:
    header = [*map(escape, table.stub), *(joint.join(escape(name) for name in c if name) for c in table.headings)]
    body = [
        [
            *map(escape, stub),
            *("/".join(styles[f.rank].format(escape(f.text)) for f in v.figures) + v.mark for v in values),
        ]
        for stub, values in table.rows
    ]
    return tabulate(body, header, form, disable_numparse=True)


def _escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", " ".join(text.split()))


def markdown_table(table: Table) -> str:
    grid = _grid(table, ("{}", "**{}**", "<ins>{}</ins>"), _escape_markdown, " ", "github")
    legend = " **Best** and <ins>second best</ins>." if table.ranked else ""
    return f"{grid}\n\n{_escape_markdown(table.caption)}{legend}\n"


def terminal_table(table: Table) -> str:
    grid = _grid(table, ("{}", "{}*", "{}+"), lambda text: " ".join(text.split()), "\n", "simple")
    legend = " * Best, + second best." if table.ranked else ""
    return f"\n{grid}\n\n{table.caption}{legend}\n"


def csv_text(frame: pd.DataFrame) -> str:
    text = frame.select_dtypes(exclude=["number", "bool"])
    digits = {name: 8 if name in SMALL_FIGURES else 4 for name in frame}
    rounded = frame.assign(**{name: as_text(text[name]) for name in text}).round(digits)
    return rounded.to_csv(index=False, lineterminator="\n")


def write_tables(folder: RunFolder, published: bool = False, ties: bool = False, **options: Any) -> str:
    """Write ``tables/`` from the stored rows, and return the tables as text. ``options`` are as in `build_tables`."""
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
    # The error bars come first, so that a long list does not push the table itself off the screen.
    return "".join(terminal_table(table) for main in built for table in reversed(main.with_intervals))
