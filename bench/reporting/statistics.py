"""Means with 95 % bootstrap intervals, and differences paired by scan."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

RESAMPLES = 2000
FEWEST_SUBJECTS = 5
CONTROL = "pretrained"
# Rows that agree in these had the same measurement and the same backbone.
SCAN = [
    *("dataset", "split", "sample", "size", "mask", "ratio", "noise", "noise_model"),
    *("views", "coils", "projector", "seed", "backbone"),
]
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


def estimate(rows: pd.DataFrame, values: pd.Series, by: Sequence[str]) -> pd.DataFrame:
    """For each cell of ``by``: the ``mean`` of ``values``, its ``low`` and ``high``, ``worst``, and ``resampled``.

    An image's seeds and settings are averaged first, since they are not independent. A cell in which any value is
    missing has no figures, and one with a single image has no interval.
    """
    cells = rows.groupby(list(by), sort=False, dropna=False)
    frame = rows[["sample", "subject"]].assign(value=values, cell=cells.ngroup())
    frame = frame[frame.value.notna().groupby(frame.cell).transform("all")]
    images = frame.groupby(["cell", "subject", "sample"]).value.mean().reset_index()
    by_subject = images.groupby("cell").subject.nunique() >= FEWEST_SUBJECTS
    unit = images.subject.where(images.cell.map(by_subject).astype(bool), images["sample"])
    units = images.groupby(["cell", unit.rename("unit")]).value.agg(["sum", "count"])
    sizes = units.groupby("cell").size()
    found = pd.DataFrame({"mean": images.groupby("cell").value.mean(), "low": np.nan, "high": np.nan})
    for size, same in sizes[sizes > 1].groupby(sizes):
        arrays = (units.loc[same.index, name].to_numpy(float).reshape(-1, size).T for name in ("sum", "count"))
        found.loc[same.index, ["low", "high"]] = _bootstrap(*arrays).T
    found["worst"] = frame.groupby("cell").value.min()
    found["resampled"] = [
        f"{n} {'subject' if by_subject[cell] else 'image'}{'s' * (n > 1)}" for cell, n in sizes.items()
    ]
    return found.reindex(range(cells.ngroups)).set_axis(cells.size().index)


def paired(rows: pd.DataFrame, others: pd.DataFrame, on: Sequence[str]) -> pd.Series:
    """Each row's PSNR minus that of the one in ``others`` that agrees with it in ``on``; NaN where there is none."""
    partners = others[others.status == "ok"].drop_duplicates(list(on))[[*on, "psnr"]]
    return rows.psnr.where(rows.status == "ok") - rows[list(on)].merge(partners, "left").psnr.to_numpy()


def controls(rows: pd.DataFrame, protocol: str) -> pd.DataFrame:
    """The rows of the frozen backbone."""
    rows = rows[(rows.method == CONTROL) & (rows.weights == rows.backbone) & (rows.protocol == protocol) & ~rows.oracle]
    return rows[~rows.options.str.contains('"flips":true', regex=False)]
