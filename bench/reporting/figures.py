"""PSNR against step, and image panels, as PDF and PNG."""

import math
from collections.abc import Collection

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import uniform_filter

from bench.atomic import replacing
from bench.reporting.names import named
from bench.reporting.rows import RunFolder

SETTING = ["dataset", "backbone", "sampling", "level", "noise", "protocol"]
MOST_PLOTS, MOST_PANELS = 24, 3
STYLE = {"text.parse_math": False, "font.size": 8}  # users' names stay text


def _title(setting: pd.Series) -> str:
    noise = f", noise {setting.noise}" if pd.isna(setting.views) else ""
    redrawn = ", redrawn" * (setting.protocol == "redrawn")
    return f"{setting.dataset}, {setting.backbone}\n{setting.sampling}, {setting.level}{noise}{redrawn}"


def curves_figure(curves: pd.DataFrame) -> Figure:
    """One plot a setting: the mean PSNR of each method's current estimate."""
    settings = list(named(curves).groupby(SETTING, sort=False))[:MOST_PLOTS]
    across, colours = min(3, len(settings)), {label: f"C{i}" for i, label in enumerate(curves.label.unique())}
    down = math.ceil(len(settings) / across)
    figure, lines = Figure((max(3.2 * across, 5), 2.5 * down + 0.6), layout="constrained"), {}
    for index, (_, points) in enumerate(settings):
        axes = figure.add_subplot(
            down, across, index + 1, xlabel="Step", ylabel="PSNR (dB)", title=_title(points.iloc[0])
        )
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.grid(alpha=0.3)
        for label, curve in points.groupby("label", sort=False):
            mean = curve.groupby("step").psnr.mean()
            (lines[label],) = axes.plot(mean.index.to_numpy(int), mean.to_numpy(), ".-", color=colours[label], ms=3)
    figure.legend(
        lines.values(), [f" {label}" for label in lines], loc="outside lower center", ncols=min(len(lines), across + 1)
    )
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


def write_figures(folder: RunFolder, kinds: Collection[str], others: dict[str, Figure]) -> None:
    """Draw ``kinds`` from the stored rows, and save them with ``others``. Panels show each part's first setting."""
    rows, curves, figures = folder.rows(), folder.curves(), dict(others)
    with rc_context(STYLE):  # type: ignore[arg-type]
        if "curves" in kinds and len(curves):
            figures["curves"] = curves_figure(curves)
        done = named(rows[rows.status == "ok"]) if "panel" in kinds else rows[:0]
        for number, (_, part) in enumerate(list(done.groupby("part", sort=False))[:MOST_PANELS], 1):
            same = [name for name in (*SETTING, "sample", "seed") if name != "backbone"]
            first = part[(part[same] == part[same].iloc[0]).all(axis=1)].drop_duplicates("label")
            figures[f"panel{number}"] = panel_figure(folder, first)
        files = {f"{name}.{ending}": figure for name, figure in figures.items() for ending in ("pdf", "png")}
        for name, figure in files.items():
            with replacing(folder.path / "figures" / name) as temporary:
                figure.savefig(temporary, dpi=130)
    folder.own("figures", files)
