"""The ways to score a reconstruction. A table uses one of them throughout, and its caption names it."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from bench.errors import UsageError

Convention = Literal["image", "body", "fastmri"]
MetricName = Literal["psnr", "ssim", "nmse", "hfen"]


class Metric(NamedTuple):
    heading: str
    digits: int
    higher_is_better: bool


METRICS: dict[str, Metric] = {
    "psnr": Metric("PSNR (dB)", 2, True),
    "ssim": Metric("SSIM", 3, True),
    "nmse": Metric("NMSE", 4, False),
    "hfen": Metric("HFEN", 3, False),
}
AVAILABLE = {"image": tuple(METRICS), "body": ("psnr", "ssim"), "fastmri": ("psnr", "ssim", "nmse")}
CONVENTION_NAMES = {"body": "scored inside the body", "fastmri": "scored as by fastMRI"}
CONVENTION_NOTES = {
    "body": "Each image is scored inside the body, without clipping.",
    "fastmri": "Each volume is scored over the slices that were run, against its own peak and without clipping.",
}
# Rows that agree in these are slices of one volume under one setting; with the label, they are one method's.
VOLUME = [
    *("part", "dataset", "split", "sample", "mask", "ratio", "noise", "noise_model"),
    *("coils", "seed", "protocol"),
]


def unit_of(rows: pd.DataFrame) -> str:
    """What each row scores."""
    return "volume" if "slices" in rows else "image"


def _by_volume(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each volume and method. It has no figures if it lacks a slice that any method has a row for."""
    rows = rows.assign(slice=rows["sample"], sample=rows["sample"].str.replace(r"#\d+$", "", regex=True))
    wanted = rows.groupby(VOLUME, dropna=False).slice.transform("nunique")
    rows = rows.assign(slices=wanted, done=(rows.status == "ok") & rows.volume_mse.notna())
    keys = [*VOLUME, "backbone", "label"]
    groups = rows.groupby(keys, dropna=False)
    is_whole = groups.done.transform("sum") == wanted
    has_failed = rows.assign(failed=rows.status == "failed").groupby(keys, dropna=False).failed.transform("any")
    means = groups[["volume_mse", "volume_energy", "volume_ssim"]].transform("mean").where(is_whole, axis=0)
    volumes = rows.assign(
        psnr=-10 * np.log10(means.volume_mse),
        ssim=means.volume_ssim,
        nmse=means.volume_mse / means.volume_energy,
        seconds=groups.seconds.transform("mean"),
        status=rows.status.mask(~is_whole & (rows.status == "ok"), "not run").mask(has_failed, "failed"),
    )
    return volumes.drop_duplicates(keys).drop(columns=["slice", "done"])


def in_convention(rows: pd.DataFrame, convention: Convention) -> pd.DataFrame:
    """``rows`` with that convention's figures in the columns of `METRICS`, and none of another's."""
    if convention == "image":
        return rows
    done = rows[rows.status == "ok"]
    if len(done) and done.volume_mse.isna().all():
        raise UsageError(f"the convention {convention} is for runs on measured k-space; these rows have only: image")
    rows = rows.assign(convention=convention, nmse=np.nan, hfen=np.nan)
    if convention == "body":
        return rows.assign(psnr=rows.body_psnr, ssim=rows.body_ssim)
    return _by_volume(rows)
