"""Printing tables to fit the terminal, each with its caption, and under them the notes that a reader needs."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich.console import Console
from rich.text import Text

from bench.reporting.cells import Table
from bench.reporting.names import in_words
from bench.reporting.text_grid import BEST, Grid, width_of

SCREENFUL = 24  # the lines for a run's tables; what it says before and after them brings that to under 30
USUAL_METRICS = ("PSNR", "SSIM")
PSNR_ONLY = "SSIM did not fit, and is in the files."


def wrapped(text: str, width: int, indent: str = "") -> list[str]:
    """Lines are broken only at spaces, so that a path can be copied."""
    return textwrap.wrap(
        text, width, initial_indent=indent, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def _orientations(table: Table) -> list[Grid]:
    """Methods are many and have long names, so they read best down the side. There is none if no cell is filled."""
    grids = [Grid.turned(table), Grid.upright(table)] if table.methods_across else [Grid.upright(table)]
    if table.metrics:  # the notes of a table of scores name what has no figures
        grids = [grid.without_blanks() for grid in grids]
    return [grid for grid in grids if grid.columns]


def _fitted(grids: list[Grid], width: int, styled: bool) -> tuple[Grid, list[list[Text]]]:
    """A grid and its blocks of lines. To stay in one block, it gives up SSIM, and then the space between columns."""
    narrow = [grid.first_metric_only() if grid.metrics == USUAL_METRICS else grid for grid in grids]
    tight = [replace(grid, gap=1) for grid in narrow if len(grid.metrics) <= 1]
    for grid in (*grids, *narrow, *tight):
        if width_of(lines := grid.lines(styled)) <= width:
            return grid, [lines]
    split = [(grid, grid.blocks(width, styled)) for grid in narrow]
    return min(split, key=lambda choice: sum(map(len, choice[1])))


def _legend(table: Table, grid: Grid, styled: bool) -> str:
    sentences = [table.reading]
    if table.ranked:
        sentences.append("The best is bold, the next underlined." if styled else f"{BEST} marks the best.")
    if grid.metrics != table.metrics:
        sentences.append(PSNR_ONLY)
    return " ".join(sentences)


def _paragraphs(texts: Sequence[str], width: int) -> list[Text]:
    return [Text(line) for text in texts for line in wrapped(text, width)]


def _sections(tables: Sequence[Table], width: int, styled: bool) -> Iterator[list[Text]]:
    """The lines of each table: its caption, its cells, and those of its notes that no earlier table had."""
    said: set[str] = set()
    for table in tables:
        blocks: list[list[Text]] = []
        notes = list(table.notes)
        if grids := _orientations(table):
            grid, blocks = _fitted(grids, width, styled)
            notes.insert(0, _legend(table, grid, styled))
        caption = _paragraphs([f"{table.name}: {table.caption}"], width)
        new_notes = _paragraphs([note for note in notes if note not in said], width)
        said.update(notes)
        yield [line for part in (caption, *blocks, new_notes) if part for line in (Text(), *part)]


def print_tables(tables: Sequence[Table], screenful: bool = False) -> None:
    """For a ``screenful``, the tables after the first are only named once they no longer fit."""
    console = Console(force_jupyter=False, soft_wrap=True)
    width, styled = console.width, console.color_system is not None
    lines: list[Text] = []
    for index, section in enumerate(_sections(tables, width, styled)):
        if screenful and lines and len(lines) + len(section) > SCREENFUL:
            others = in_words(table.name for table in tables[index:])
            lines += _paragraphs([f"python -m bench tables DIR also prints {others}."], width)
            break
        lines += section
    console.print(Text("\n").join(lines))
