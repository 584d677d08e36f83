"""A forest plot of the claims: each one's deciding difference with one measurement, against its bound."""

import io
import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from bench.reporting.cells import Table
from bench.reporting.comparisons import FAILS, HOLDS, INCONCLUSIVE, NO_DIFFERENCE, TIE, UNMEASURED
from bench.reporting.decisions import Finding
from bench.reporting.figures import DPI, figure_style

GREY, TIE_COLOUR, STRIPE_COLOUR = "#535b66", "#d3d9e0", "#f4f5f7"
COLOURS = {HOLDS: "#00714f", FAILS: "#b93a0c", INCONCLUSIVE: "#8a6a00", UNMEASURED: GREY}
MARKERS = {HOLDS: "o", FAILS: "s", INCONCLUSIVE: "D"}
TICKS = np.array([TIE, 0.3, 1, 3, 10, 30, 100])
# Lengths are in inches. So is the vertical axis, which runs downwards, so that a row is as tall as its text.
WIDTH, PLOT_LEFT, PLOT_RIGHT, MARGIN = 10.5, 4.3, 8.4, 0.1
ABOVE, BELOW, LINE, PADDING = 0.55, 0.85, 0.15, 0.06
CLAIM_CHARACTERS, COMPARISON_CHARACTERS = 62, 76
SMALL_PRINT = {"size": 7, "color": GREY}

StyledLines = list[tuple[str, dict[str, Any]]]


def _text_lines(text: str, found: Finding) -> tuple[list[str], list[str]]:
    """The claim, and under it the deciding comparison."""
    compared = "" if found.verdict == UNMEASURED else found.compared
    return textwrap.wrap(text, CLAIM_CHARACTERS), textwrap.wrap(compared, COMPARISON_CHARACTERS)


def _row_height(text: str, found: Finding) -> float:
    claim, compared = _text_lines(text, found)
    verdict_lines = 1 if found.verdict == UNMEASURED else 3
    return LINE * max(len(claim) + len(compared), verdict_lines) + 2 * PADDING


def _write_row(page: Axes, middle: float, text: str, found: Finding) -> None:
    """The claim to the left of the plot, and the verdict to the right."""
    claim, compared = _text_lines(text, found)
    left: StyledLines = [(line, {"size": 8.5}) for line in claim]
    left += [(line, SMALL_PRINT) for line in compared]
    right: StyledLines = [(found.headline, {"weight": "bold", "color": COLOURS[found.verdict]})]
    if found.verdict != UNMEASURED:
        right += [(found.difference, {"size": 7.5}), (found.rests_on, SMALL_PRINT)]
    for x, lines in ((MARGIN, left), (PLOT_RIGHT + MARGIN, right)):
        first = middle - LINE * (len(lines) - 1) / 2
        for index, (line, style) in enumerate(lines):
            page.text(x, first + LINE * index, line, style, va="center")


def _draw_row(plot: Axes, middle: float, bound: float, found: Finding) -> None:
    colour = COLOURS[found.verdict]
    plot.vlines(bound, middle - LINE, middle + LINE, color="black", lw=1.4, gid="bound")
    plot.plot([found.low, found.high], [middle, middle], color=colour, lw=2, solid_capstyle="butt", gid="interval")
    plot.plot(found.mean, middle, MARKERS[found.verdict], color=colour, ms=5, mec="white", mew=0.5, gid="mean")


def _scale(plot: Axes, values: list[float]) -> None:
    """Linear within a tie and logarithmic beyond it, so that hundredths of a decibel show beside several."""
    plot.set_xscale("symlog", linthresh=TIE, linscale=0.5)
    left, right = 1.4 * np.nanmin([-0.3, *values]), 1.4 * np.nanmax([0.3, *values])
    ticks = [tick for tick in (*-TICKS[::-1], 0, *TICKS) if left <= tick <= right]
    plot.set_xticks(ticks, [f"{tick:+g}" if tick else "0" for tick in ticks])
    plot.set_xlim(left, right)
    plot.minorticks_off()
    plot.tick_params(top=True, labeltop=True, left=False, labelleft=False, labelsize=7)
    plot.grid(axis="x", alpha=0.4)
    plot.axvspan(-TIE, TIE, color=TIE_COLOUR, alpha=0.6, lw=0)
    plot.spines[["left", "right"]].set_visible(False)
    plot.set_xlabel(f"Method minus rival, in dB of PSNR (logarithmic beyond ±{TIE:g})")


def _legend(figure: Figure) -> None:
    keys = {
        "the difference, with its 95 % interval": Line2D([], [], color=GREY, lw=2, marker="o", ms=5),
        "the bound that the claim must exceed": Line2D([], [], color="black", ls="", marker="|", ms=12, mew=1.4),
        f"{NO_DIFFERENCE}: within ±{TIE:g} dB": Patch(color=TIE_COLOUR),
    }
    figure.legend(keys.values(), keys.keys(), loc="lower center", ncols=3, frameon=False)


def claims_figure(verdicts: pd.DataFrame) -> Figure:
    """A row for each claim in ``verdicts``, the ``means`` of a `verdicts_table`."""
    rows = [(line.text, line.at_least, line.findings["single"]) for line in verdicts.itertuples()]
    edges = np.cumsum([0, *(_row_height(text, found) for text, _, found in rows)])
    height = ABOVE + edges[-1] + BELOW
    figure = Figure((WIDTH, height))
    bottom, tall = BELOW / height, edges[-1] / height
    page = figure.add_axes((0, bottom, 1, tall), xlim=(0, WIDTH), ylim=(edges[-1], 0))
    page.set_axis_off()
    plot = figure.add_axes((PLOT_LEFT / WIDTH, bottom, (PLOT_RIGHT - PLOT_LEFT) / WIDTH, tall), sharey=page)
    plot.patch.set_visible(False)
    plot.set_title("The deciding comparison of each claim, with one measurement", size=9)
    drawn = []
    for index, (text, bound, found) in enumerate(rows):
        top, end = edges[index : index + 2]
        if index % 2 == 0:
            page.axhspan(top, end, color=STRIPE_COLOUR, lw=0)
        _write_row(page, (top + end) / 2, text, found)
        if found.verdict != UNMEASURED:
            _draw_row(plot, (top + end) / 2, bound, found)
            drawn += [bound, found.mean, found.low, found.high]
    _scale(plot, drawn)
    _legend(figure)
    return figure


def claims_png(verdicts: Table) -> bytes:
    """The figure of a `verdicts_table`, as the content of a PNG file."""
    content = io.BytesIO()
    with figure_style():
        claims_figure(verdicts.means).savefig(content, format="png", dpi=DPI)
    return content.getvalue()
