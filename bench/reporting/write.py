"""Writing a run's tables as LaTeX, Markdown and CSV, and as text for the terminal."""

import re
from collections.abc import Callable

from tabulate import tabulate

from bench.atomic import write_text
from bench.reporting.latex import latex_document, latex_table
from bench.reporting.rows import RunFolder, as_text
from bench.reporting.table import Table, build_tables


def _grid(table: Table, styles: tuple[str, str, str], escape: Callable[[str], str], joint: str, form: str) -> str:
    header = [*map(escape, table.stub), *(joint.join(escape(name) for name in c if name) for c in table.headings)]
    body = [
        [*map(escape, stub), *("/".join(styles[f.rank].format(f.text) for f in v.figures) + v.mark for v in values)]
        for stub, values in table.rows
    ]
    return tabulate(body, header, form, disable_numparse=True)


def _escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", " ".join(text.split()))


def markdown_table(table: Table) -> str:
    grid = _grid(table, ("{}", "**{}**", "<ins>{}</ins>"), _escape_markdown, " ", "github")
    return f"{grid}\n\n{_escape_markdown(table.caption)}{' **Best** and <ins>second best</ins>.' * table.ranked}\n"


def terminal_table(table: Table) -> str:
    grid = _grid(table, ("{}", "{}*", "{}+"), lambda text: " ".join(text.split()), "\n", "simple")
    return f"\n{grid}\n\n{table.caption}{' * Best, + second best.' * table.ranked}\n"


def csv_table(table: Table) -> str:
    """The cells as numbers, one a line."""
    text = table.means.select_dtypes(exclude="number")
    return (
        table.means.assign(**{name: as_text(text[name]) for name in text})
        .round(4)
        .to_csv(index=False, lineterminator="\n")
    )


def write_tables(folder: RunFolder, published: bool = False) -> str:
    """Write ``tables/`` from the stored rows, and return the tables as text."""
    record = folder.record()
    tables = build_tables(folder.rows(), record, published)
    files = {"document.tex": latex_document(tables)}
    for table in tables:
        files |= {
            f"{table.name}.tex": latex_table(table),
            f"{table.name}.md": markdown_table(table),
            f"{table.name}.csv": csv_table(table),
        }
    for name, text in files.items():
        write_text(folder.path / "tables" / name, text)
    folder.own("tables", files)
    return "".join(map(terminal_table, tables))
