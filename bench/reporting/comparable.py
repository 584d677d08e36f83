"""Methods are set side by side only where they were scored on the same scans."""

from collections.abc import Sequence

import pandas as pd

from bench.reporting.statistics import MEASUREMENT


def comparable(rows: pd.DataFrame, place: Sequence[str]) -> pd.DataFrame:
    """``rows``, where a method counts as not run if it lacks a scan that another has in the same ``place``."""
    scans = rows.assign(scan=rows.groupby(MEASUREMENT, dropna=False).ngroup())
    wanted = scans.groupby(list(place), dropna=False).scan.transform("nunique")
    present = scans.groupby([*place, "label"], dropna=False).scan.transform("nunique")
    partial = (present < wanted) & (rows.status == "ok")
    scores = {name: rows[name].mask(partial) for name in ("psnr", "ssim")}
    return rows.assign(status=rows.status.mask(partial, "not run"), **scores)
