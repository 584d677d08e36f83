"""PSNR against step, measurements and seconds, and image panels, as PDF and PNG."""

import math
from collections.abc import Collection
from contextlib import AbstractContextManager

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import uniform_filter

from bench import ownership
from bench.reporting.comparable import comparable
from bench.reporting.names import named
from bench.reporting.rows import RunFolder
from bench.reporting.shared import SharedRun
from bench.reporting.statistics import CONTROL, SCAN, controls
from bench.reporting.summary import overall, with_gains

SETTING = ["dataset", "backbone", "sampling", "level", "noise", "protocol"]
MOST_PLOTS, MOST_PANELS = 24, 3
DPI = 130


def _title(setting: pd.Series) -> str:
    noise = f", noise {setting.noise}" if pd.isna(setting.views) else ""
    redrawn = ", redrawn" if setting.protocol == "redrawn" else ""
    return f"{setting.dataset}, {setting.backbone}\n{setting.sampling}, {setting.level}{noise}{redrawn}"


def _plots(count: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """Plots of PSNR, up to three abreast."""
    across = 2 if count == 4 else min(3, count)
    down = math.ceil(count / across)
    figure = Figure((max(width * across, 5), height * down + 0.6), layout="constrained")
    plots = [figure.add_subplot(down, across, index + 1, ylabel="PSNR (dB)") for index in range(count)]
    for axes in plots:
        axes.grid(alpha=0.3)
    return figure, plots


def _legend(figure: Figure, lines: dict[str, Line2D]) -> None:
    labels = [f" {label}" for label in lines]  # matplotlib hides a label that starts with an underscore
    figure.legend(lines.values(), labels, loc="outside lower center", ncols=int(figure.get_figwidth() / 1.9))


def curves_figure(curves: pd.DataFrame) -> Figure:
    """One plot for each part's setting: the mean PSNR of each method's current estimate."""
    settings = list(named(curves).groupby(["part", *SETTING], sort=False))[:MOST_PLOTS]
    figure, plots = _plots(len(settings), 3.2, 2.5)
    lines, colours = {}, {label: f"C{i}" for i, label in enumerate(curves.label.unique())}
    for axes, (_, points) in zip(plots, settings, strict=True):
        axes.set(xlabel="Step", title=_title(points.iloc[0]))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        for label, curve in points.groupby("label", sort=False):
            mean = curve.groupby("step").psnr.mean()
            (lines[label],) = axes.plot(mean.index.to_numpy(int), mean.to_numpy(), ".-", color=colours[label], ms=3)
    _legend(figure, lines)
    return figure


def panel_figure(folder: RunFolder, rows: pd.DataFrame) -> Figure:
    """One image by each method: the whole, a zoom on its most detailed part, and the error on a common scale."""
    truth = np.load(folder.path / rows.truth.iloc[0])
    images = [truth, *(np.load(folder.path / name).clip(0, 1) for name in rows.image)]
    titles = ["Truth", *(f"{row.label}\n{row.psnr:.2f} dB" for row in rows.itertuples())]
    side = min(truth.shape) // 3
    detail = uniform_filter(np.hypot(*np.gradient(truth)), side)[side // 2 : -side // 2, side // 2 : -side // 2]
    top, left = np.unravel_index(detail.argmax(), detail.shape)
    scale = max(np.percentile(abs(image - truth), 99.5) for image in images) or 1
    tall = truth.shape[0] / truth.shape[1]
    figure = Figure((1.6 * len(images) + 0.7, 1.6 * (2 * tall + 1) + 0.8), layout="constrained")
    grid = figure.subplots(3, len(images), height_ratios=[tall, 1, tall], subplot_kw={"xticks": [], "yticks": []})
    for (whole, zoom, error), image, title in zip(grid.T, images, titles, strict=True):
        whole.imshow(image, "gray", vmin=0, vmax=1)
        whole.add_patch(Rectangle((left - 0.5, top - 0.5), side, side, fill=False, color="gold", lw=0.7))
        whole.set_title(title, fontsize=7)
        zoom.imshow(image[top : top + side, left : left + side], "gray", vmin=0, vmax=1)
        shown = error.imshow(abs(image - truth), "inferno", vmin=0, vmax=scale)
    grid[2, 0].set_visible(False)
    figure.colorbar(shown, ax=grid[2, -1], label="Absolute error")
    figure.suptitle(_title(rows.iloc[0]).replace("\n", ", "))
    return figure


def averaged_figure(rows: pd.DataFrame, curves: pd.DataFrame) -> Figure | None:
    """What more measurements do for the frozen model, beside each method with one measurement and with all of them.

    A plot shows the methods that were run on all of its control's images.
    """
    frozen = controls(rows, "redrawn").drop_duplicates("key")
    settings = list(frozen.groupby(SETTING, sort=False))[:MOST_PLOTS]
    if not settings or not curves.key.isin(frozen.key).any():
        return None
    figure, plots = _plots(len(settings), 4, 3.2)
    lines, colours = {}, {label: f"C{i}" for i, label in enumerate(rows.label[rows.method != CONTROL].unique())}
    for axes, (_, control) in zip(plots, settings, strict=True):
        title = _title(control.iloc[0]).removesuffix(", redrawn") + f"; {control['sample'].nunique()} images"
        axes.set(xlabel="Measurements averaged", title=title, xscale="log")
        axes.xaxis.set_major_formatter("{x:g}")
        mean = curves[curves.key.isin(control.key)].drop_duplicates(["key", "step"]).groupby("step").psnr.mean()
        (lines["Frozen, no adaptation"],) = axes.plot(mean.index.to_numpy(int), mean.to_numpy(), "k.-")
        same = rows[rows.method != CONTROL].merge(control[SCAN]).drop_duplicates([*SCAN, "label", "protocol"])
        for label, own in same.groupby("label", sort=False):
            ends = own.groupby(own.steps.where(own.protocol == "redrawn", 1)).psnr.agg(["mean", "size"])
            if (ends["size"] == len(control)).all():
                (lines[label],) = axes.plot(ends.index.to_numpy(int), ends["mean"], "o:", color=colours[label], lw=0.8)
    _legend(figure, lines)
    return figure


def cost_figure(rows: pd.DataFrame) -> Figure | None:
    """Each method's mean gain over all parts, with its interval, against its time."""
    gains = with_gains(rows)
    if gains.gain.isna().all() or (points := overall(gains).dropna(subset="gain")).empty:
        return None
    figure, (axes,) = _plots(1, 6, 3.4)
    axes.set(xlabel="Seconds an image", ylabel="Mean gain over the frozen model (dB)")
    axes.axhline(0, color="k", lw=0.8)
    lines = {}
    for index, (label, point) in enumerate(points.iterrows()):
        (lines[label],) = axes.plot(point.seconds, point.gain, "os^D"[index // 5 % 4], color=f"C{index}")
        axes.vlines(point.seconds, point.gain_low, point.gain_high, color=f"C{index}", lw=0.8)
    _legend(figure, lines)
    return figure


def figure_style() -> AbstractContextManager[None]:
    """The context to draw and save in. Users' names stay text. PDFs get TrueType fonts, as publishers refuse Type 3."""
    return rc_context({"text.parse_math": False, "font.size": 8, "pdf.fonttype": 42})


def draw_figures(folder: RunFolder, kinds: Collection[str]) -> dict[str, Figure]:
    """Those of ``kinds`` that the stored rows allow. Panels show each part's first setting, where images were kept."""
    run = SharedRun(folder.path)
    rows, curves, figures = run.rows(), run.curves(), {}
    done = named(rows[rows.status == "ok"])
    if "averaged" in kinds and (figure := averaged_figure(done, curves)):
        figures["averaged"] = figure
    if "cost" in kinds and (figure := cost_figure(comparable(rows, ["part", "protocol"]))):
        figures["cost"] = figure
    if "curves" in kinds and len(curves):
        figures["curves"] = curves_figure(curves)
    kept = {f"images/{path.name}" for path in folder.path.glob("images/*.npy")} if "panel" in kinds else set()
    done = done[done.image.isin(kept) & done.truth.isin(kept)]
    for number, (_, part) in enumerate(list(done.groupby(["part", "protocol"], sort=False))[:MOST_PANELS], 1):
        same = [name for name in (*SETTING, "sample", "seed") if name != "backbone"]
        first = part[(part[same] == part[same].iloc[0]).all(axis=1)].drop_duplicates("label")
        figures[f"panel{number}"] = panel_figure(folder, first)
    return figures


def write_figures(folder: RunFolder, kinds: Collection[str], others: dict[str, Figure]) -> None:
    """Draw ``kinds``, and save them with ``others``."""
    with figure_style():
        figures = others | draw_figures(folder, kinds)
        files = {f"{name}.{ending}": figure for name, figure in figures.items() for ending in ("pdf", "png")}
        for name, figure in files.items():
            with ownership.writing(folder.path / "figures" / name) as temporary:
                figure.savefig(temporary, dpi=DPI)
    ownership.keep_only(folder.path / "figures", files)
