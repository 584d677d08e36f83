"""A table as it is printed, apart from any output format."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

DASH = "–"  # noqa: RUF001
UNCONVERGED, SHORT, TIED = "†", "‡", "≈"
LEGENDS = {
    UNCONVERGED: "The fixed-point solve did not converge for some image.",
    SHORT: "Below the method's full budget of steps or of training.",
    TIED: "Cannot be told from the best: the 95 % interval of the paired difference in PSNR includes zero.",
}


@dataclass(frozen=True)
class Figure:
    """A number as printed; ``rank`` is 1 for the best, 2 for the second and 0 otherwise."""

    text: str
    rank: int = 0


@dataclass(frozen=True)
class Value:
    """A cell: a figure for each metric, and any of the marks in `LEGENDS`."""

    figures: tuple[Figure, ...]
    mark: str = ""


Heading = tuple[str, ...]


@dataclass(frozen=True)
class Table:
    """Cells under headings, with the words that go with them.

    Attributes:
        stub: the headings of the columns that name the rows.
        columns: for each other column, a heading at each level.
        means: the cells as numbers, a row each.
        notes: what must be said wherever the table is shown.
        details: further notes on how its figures were made, which the terminal leaves out.
        reading: how to read it, for the terminal.
        metrics: the names of the figures in a cell, in a table of scores.
        methods_across: whether each column is a method.
        grouped: whether the first level of headings is the methods' groups.
    """

    name: str
    caption: str
    stub: Heading
    columns: list[Heading]
    rows: list[tuple[Heading, list[Value]]]
    means: pd.DataFrame
    notes: Sequence[str] = ()
    details: Sequence[str] = ()
    reading: str = ""
    metrics: Heading = ()
    ranked: bool = False
    methods_across: bool = False
    grouped: bool = False
    intervals: "Table | None" = None

    @property
    def headings(self) -> list[Heading]:
        """``columns`` without the methods' groups, for formats with a single line of headings."""
        return [column[1:] for column in self.columns] if self.grouped else self.columns

    @property
    def spans(self) -> list[list[tuple[str, int]]]:
        return spans_of(self.columns)

    @property
    def all_notes(self) -> list[str]:
        return [*self.notes, *self.details]

    @property
    def with_intervals(self) -> list["Table"]:
        return [self, self.intervals] if self.intervals else [self]


def spans_of(columns: list[Heading]) -> list[list[tuple[str, int]]]:
    """For each level of headings: each one's text, and how many columns it spans."""
    paths = ([column[: level + 1] for column in columns] for level in range(len(columns[0])))
    return [[(path[-1], len(list(same))) for path, same in itertools.groupby(level)] for level in paths]


def plain(text: str, mark: str = "") -> Value:
    return Value((Figure(text),), mark)


def number(value: float, sign: str = "") -> str:
    """Two decimals; ``sign`` is ``+`` for a difference."""
    return DASH if pd.isna(value) else f"{value:{sign}z.2f}"


def interval(low: float, high: float, sign: str = "") -> str:
    return DASH if pd.isna(low) else f"{number(low, sign)} to {number(high, sign)}"


def legend(rows: list[tuple[Heading, list[Value]]], in_headings: str = "") -> list[str]:
    """A note for each mark that stands in ``rows`` or ``in_headings``."""
    marks = in_headings + "".join(value.mark for _, values in rows for value in values)
    return [f"{mark} {text}" for mark, text in LEGENDS.items() if mark in marks]
