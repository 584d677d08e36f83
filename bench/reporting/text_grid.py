"""A table's cells in aligned columns of text, arranged to fit a terminal's width."""

import itertools
from dataclasses import dataclass, replace

from rich.cells import cell_len
from rich.text import Text

from bench.reporting.cells import DASH, Heading, Table, Value, spans_of

STYLES = ("", "bold", "underline")  # by rank
BEST = "*"  # where there is no bold

Level = list[tuple[str, int]]  # of headings: each one's text, and how many columns it spans


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _figure_texts(values: list[Value], styled: bool) -> list[list[Text]]:
    """For each cell of a column, a text for each figure. Last digits line up, and marks follow them."""
    printed = [[_one_line(figure.text) for figure in value.figures] for value in values]
    widths = [max(map(cell_len, texts)) for texts in itertools.zip_longest(*printed, fillvalue="")]
    cells = []
    for value, texts in zip(values, printed, strict=True):
        cell = []
        for figure, text, width in zip(value.figures, texts, widths, strict=False):
            best = BEST if figure.rank == 1 and not styled else ""
            cell.append(Text.assemble(" " * (width - cell_len(text)), (text, STYLES[figure.rank]), best))
        cell[-1].append(value.mark)
        cells.append(cell)
    return cells


def _widths(lines: list[list[Text]]) -> list[int]:
    return [max(text.cell_len for text in column) for column in itertools.zip_longest(*lines, fillvalue=Text())]


def _joined(texts: list[Text], widths: list[int], gap: int) -> Text:
    padded = (text + " " * (width - text.cell_len) for text, width in zip(texts, widths, strict=False))
    return Text(" " * gap).join(padded)


def width_of(lines: list[Text]) -> int:
    return max(line.cell_len for line in lines)


@dataclass(frozen=True)
class Grid:
    """One arrangement of a table.

    Attributes:
        corner: the texts above the stubs, a line for each level of ``columns``.
        metrics: the names of the figures in a cell.
        gap: the spaces between columns.
    """

    corner: list[Heading]
    stubs: list[Heading]
    columns: list[Heading]
    values: list[list[Value]]
    metrics: Heading
    gap: int = 2

    @classmethod
    def upright(cls, table: Table) -> "Grid":
        """As in the table's files."""
        blank = ("",) * len(table.stub)
        corner = [blank] * (len(table.headings[0]) - 1) + [table.stub]
        stubs, values = [stub for stub, _ in table.rows], [values for _, values in table.rows]
        return cls(corner, stubs, table.headings, values, table.metrics)

    @classmethod
    def turned(cls, table: Table) -> "Grid":
        """With a row for each column of the table's files, which has one level of headings."""
        values = [list(column) for column in zip(*(values for _, values in table.rows), strict=True)]
        corner: list[Heading] = [(name,) for name in table.stub]
        return cls(corner, table.headings, [stub for stub, _ in table.rows], values, table.metrics)

    def select(self, columns: list[int]) -> "Grid":
        values = [[row[index] for index in columns] for row in self.values]
        return replace(self, columns=[self.columns[index] for index in columns], values=values)

    def without_blanks(self) -> "Grid":
        """Without the rows and columns that hold only dashes."""
        is_filled = [[value.figures[0].text != DASH for value in row] for row in self.values]
        rows = [index for index, row in enumerate(is_filled) if any(row)]
        columns = [index for index, column in enumerate(zip(*is_filled, strict=True)) if any(column)]
        kept = replace(self, stubs=[self.stubs[i] for i in rows], values=[self.values[i] for i in rows])
        return kept.select(columns)

    def first_metric_only(self) -> "Grid":
        values = [[replace(value, figures=value.figures[:1]) for value in row] for row in self.values]
        return replace(self, values=values, metrics=self.metrics[:1])

    def _stub_lines(self) -> list[list[Text]]:
        """A name that repeats the one above it is left blank."""
        lines = []
        for above, stub in itertools.pairwise([(), *self.stubs]):
            names = ["" if stub[: level + 1] == above[: level + 1] else name for level, name in enumerate(stub)]
            lines.append([Text(_one_line(name)) for name in names])
        return lines

    def _column_texts(self, index: int, styled: bool) -> list[Text]:
        """From top to bottom, starting with the metrics' names if there are several."""
        cells = _figure_texts([row[index] for row in self.values], styled)
        if len(self.metrics) > 1:
            has_metrics = any(len(texts) > 1 for texts in cells)  # a column such as Seconds has not
            cells.insert(0, [Text(name) for name in self.metrics] if has_metrics else [Text()])
        widths = _widths(cells)
        return [_joined(texts, widths, gap=1) for texts in cells]

    def _room(self, widths: list[int], level: Level) -> list[int]:
        """The width that each heading of a level has over its columns."""
        ends = itertools.accumulate((count for _, count in level), initial=0)
        return [sum(widths[start:end]) + self.gap * (end - start - 1) for start, end in itertools.pairwise(ends)]

    def _widened(self, widths: list[int], levels: list[Level]) -> list[int]:
        """``widths`` with room for each heading, added to the last of its columns."""
        widths = list(widths)
        for level in reversed(levels):
            ends = itertools.accumulate(count for _, count in level)
            for (text, _), room, end in zip(level, self._room(widths, level), ends, strict=True):
                widths[end - 1] += max(0, cell_len(text) - room)
        return widths

    def lines(self, styled: bool) -> list[Text]:
        """The headings, a rule and the rows."""
        corner = [[Text(_one_line(name)) for name in line] for line in self.corner]
        stubs = self._stub_lines()
        if len(self.metrics) > 1:
            stubs.insert(0, [Text() for _ in self.stubs[0]])
        columns = [self._column_texts(index, styled) for index in range(len(self.columns))]
        levels = [[(_one_line(text), count) for text, count in level] for level in spans_of(self.columns)]
        stub_widths = _widths([*corner, *stubs])
        widths = self._widened([width_of(column) for column in columns], levels)

        lines = []
        for names, level in zip(corner, levels, strict=True):
            headings = [Text(text) for text, _ in level]
            lines.append(_joined([*names, *headings], [*stub_widths, *self._room(widths, level)], self.gap))
        for names, *cells in zip(stubs, *columns, strict=True):
            lines.append(_joined([*names, *cells], [*stub_widths, *widths], self.gap))
        for line in lines:
            line.rstrip()
        lines.insert(len(lines) - len(self.stubs), Text("-" * width_of(lines)))
        return lines

    def blocks(self, width: int, styled: bool) -> list[list[Text]]:
        """The `lines` of as many columns as fit into ``width``, then those of the next columns, and so on."""
        blocks: list[list[int]] = [[0]]
        for index in range(1, len(self.columns)):
            if width_of(self.select([*blocks[-1], index]).lines(styled)) <= width:
                blocks[-1].append(index)
            else:
                blocks.append([index])
        return [self.select(columns).lines(styled) for columns in blocks]
