"""The figures of a table's cells: means, deviations and ranks."""

from collections.abc import Sequence

import pandas as pd

from bench.reporting.conventions import METRICS
from bench.reporting.rows import below_budget, json_field

FLAGS = ("failed", "unconverged", "short")


def _ranks(means: pd.DataFrame, metric: str, dimensions: list[str]) -> pd.Series:
    """1 for the best of the methods in one place and 2 for the second, as printed; 0 for the rest and for the last."""
    place = [means[dimension] for dimension in dimensions if dimension != "label"]
    printed = means[metric].round(METRICS[metric].digits).where(~means.oracle)
    rivals = printed.groupby(place or [pd.Series(0, means.index)])
    rank = rivals.rank("dense", ascending=not METRICS[metric].higher_is_better)
    return rank.where((rank <= 2) & (rank < rivals.transform("count")), 0).astype(int)


def _deviations(rows: pd.DataFrame, metric: str, dimensions: list[str]) -> pd.Series:
    """The sample standard deviation over each cell's images, whose seeds are averaged first."""
    images = rows.groupby([*dimensions, "sample"], sort=False)[metric].mean()
    return images.groupby(dimensions, sort=False).std().reset_index(drop=True)


def cell_means(rows: pd.DataFrame, dimensions: list[str], metrics: Sequence[str], ranked: bool) -> pd.DataFrame:
    """A row for each cell. It has a figure only if all its images do: never a mean over those that survived."""
    flagged = rows.assign(
        ok=(rows.status == "ok") & rows.psnr.notna(),
        failed=rows.status == "failed",
        unconverged=json_field(rows.notes, "converged").isin([False]),
        short=below_budget(rows),
    )
    cells = flagged.groupby(dimensions, sort=False)
    how = {"seconds": "mean", "parameters": "mean", "ok": "all", "sample": "nunique", "group": "first"}
    how |= dict.fromkeys((*FLAGS, "oracle"), "any")
    means = cells.agg(how).rename(columns={"sample": "images"}).reset_index()
    means["published"] = means["tied"] = False
    for metric in dict.fromkeys(("psnr", "ssim", *metrics)):
        is_whole = means.ok & (cells[metric].count() == cells.size()).to_numpy()
        means[metric] = cells[metric].mean().reset_index(drop=True).where(is_whole)
        means[f"{metric}_sd"] = _deviations(rows, metric, dimensions).where(is_whole)
        means[f"{metric}_rank"] = _ranks(means, metric, dimensions) if ranked else 0
    return means
