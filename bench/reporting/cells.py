"""A table as it is printed, apart from any output format."""

import itertools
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
    """``columns`` has one heading a level for each column; ``means`` has the cells as numbers, a row each."""

    name: str
    caption: str
    stub: Heading
    columns: list[Heading]
    rows: list[tuple[Heading, list[Value]]]
    means: pd.DataFrame
    ranked: bool = False
    grouped: bool = False
    intervals: "Table | None" = None

    @property
    def headings(self) -> list[Heading]:
        """``columns`` without the methods' groups, for formats with a single line of headings."""
        return [column[1:] for column in self.columns] if self.grouped else self.columns

    @property
    def spans(self) -> list[list[tuple[str, int]]]:
        """For each level of headings: each one's text, and how many columns it spans."""
        paths = ([column[: level + 1] for column in self.columns] for level in range(len(self.columns[0])))
        return [[(path[-1], len(list(same))) for path, same in itertools.groupby(level)] for level in paths]

    @property
    def with_intervals(self) -> list["Table"]:
        return [self, self.intervals] if self.intervals else [self]


def plain(text: str, mark: str = "") -> Value:
    return Value((Figure(text),), mark)


def number(value: float, sign: str = "") -> str:
    """Two decimals; ``sign`` is ``+`` for a difference."""
    return DASH if pd.isna(value) else f"{value:{sign}z.2f}"


def interval(low: float, high: float, sign: str = "") -> str:
    return DASH if pd.isna(low) else f"{number(low, sign)} to {number(high, sign)}"


def legend(rows: list[tuple[Heading, list[Value]]]) -> str:
    """What the marks in ``rows`` mean, for the end of a caption."""
    marks = "".join(value.mark for _, values in rows for value in values)
    return "".join(f" {mark} {text}" for mark, text in LEGENDS.items() if mark in marks)
