"""Means with 95 % bootstrap intervals, and differences paired by scan."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from bench.reporting.conventions import unit_of
from bench.reporting.names import counted
from bench.reporting.rows import json_field

RESAMPLES = 2000
FEWEST_SUBJECTS = 5
CONTROL = "pretrained"
# Rows that agree in these had the same measurement and the same backbone.
SCAN = [
    *("dataset", "split", "sample", "size", "mask", "ratio", "noise", "noise_model"),
    *("views", "coils", "projector", "seed", "backbone"),
]
MEASUREMENT = [name for name in SCAN if name != "backbone"]
METHOD = (
    "Intervals are 95 % percentile bootstraps, widened for small samples, over subjects where there are five or more "
    "and else over images"
)


def _bootstrap(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The (2, cells) bounds of ``sums.sum(0) / counts.sum(0)``, from resampling the (units, cells) arrays' rows.

    A plain percentile interval is too narrow for few units (it covers 88 % at 8), by the ratio of a normal interval
    with the biased variance to Student's. It is widened about the mean by that ratio.
    """
    units = len(sums)

    def means(picks: np.ndarray, axis: int) -> np.ndarray:
        times = np.stack([np.bincount(row, minlength=units) for row in np.atleast_2d(picks)]).astype(float)
        return (times @ sums / (times @ counts)).T

    bounds = stats.bootstrap(
        (np.arange(units),), means, n_resamples=RESAMPLES, batch=250, method="percentile", rng=0
    ).confidence_interval
    mean, widening = sums.sum(0) / counts.sum(0), stats.t.ppf(0.975, units - 1) / stats.norm.ppf(0.975)
    return mean + widening * (units / (units - 1)) ** 0.5 * (np.stack(bounds) - mean)


def independent_units(rows: pd.DataFrame, values: pd.Series, by: Sequence[str]) -> tuple[pd.DataFrame, pd.Series]:
    """The ``sum`` and ``count`` of the images' values by cell and unit, and each cell's units in words.

    The units are subjects where there are enough, and else images. An image's seeds and settings are averaged first,
    since they are not independent. Cells are numbered as they appear, and one with a missing value is left out.
    """
    cells = rows.groupby(list(by), sort=False, dropna=False).ngroup()
    frame = rows[["sample", "subject"]].assign(value=values, cell=cells)
    frame = frame[frame.value.notna().groupby(frame.cell).transform("all")]
    images = frame.groupby(["cell", "subject", "sample"]).value.mean().reset_index()
    by_subject = images.groupby("cell").subject.nunique() >= FEWEST_SUBJECTS
    unit = images.subject.where(images.cell.map(by_subject).astype(bool), images["sample"])
    units = images.groupby(["cell", unit.rename("unit")]).value.agg(["sum", "count"])
    sizes = units.groupby("cell").size()
    words = [counted(size, "subject" if by_subject[cell] else unit_of(rows)) for cell, size in sizes.items()]
    return units, pd.Series(words, sizes.index, "str")


def estimate(rows: pd.DataFrame, values: pd.Series, by: Sequence[str]) -> pd.DataFrame:
    """For each cell of ``by``: the ``mean`` of ``values``, its ``low`` and ``high``, ``worst``, and ``resampled``.

    A cell in which any value is missing has no figures, and one with a single image has no interval.
    """
    cells = rows.groupby(list(by), sort=False, dropna=False)
    units, described = independent_units(rows, values, by)
    sizes, totals = units.groupby("cell").size(), units.groupby("cell").sum()
    found = pd.DataFrame({"mean": totals["sum"] / totals["count"], "low": np.nan, "high": np.nan})
    for size, same in sizes[sizes > 1].groupby(sizes):
        arrays = (units.loc[same.index, name].to_numpy(float).reshape(-1, size).T for name in ("sum", "count"))
        found.loc[same.index, ["low", "high"]] = _bootstrap(*arrays).T
    found["worst"] = values.groupby(cells.ngroup()).min().reindex(found.index)
    found["resampled"] = described
    return found.reindex(range(cells.ngroups)).set_axis(cells.size().index)


def paired(rows: pd.DataFrame, others: pd.DataFrame, on: Sequence[str], metric: str = "psnr") -> pd.Series:
    """Each row's score minus that of the one in ``others`` that agrees with it in ``on``; NaN where there is none."""
    partners = others[others.status == "ok"].drop_duplicates(list(on))[[*on, metric]]
    return rows[metric].where(rows.status == "ok") - rows[list(on)].merge(partners, "left")[metric].to_numpy()


def controls(rows: pd.DataFrame, protocol: str) -> pd.DataFrame:
    """The rows of the frozen backbone, in one plain pass."""
    rows = rows[(rows.method == CONTROL) & (rows.weights == rows.backbone) & (rows.protocol == protocol) & ~rows.oracle]
    return rows[~json_field(rows.options, "flips").isin([True])]
