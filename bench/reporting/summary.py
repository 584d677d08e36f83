"""Each method across a table's parts: its gain, its worst image, its time, and the share of the gap that it closes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bench.reporting.captions import data_and_scans
from bench.reporting.cells import DASH, SHORT, Heading, Table, Value, interval, legend, number, plain
from bench.reporting.notes import timed_on
from bench.reporting.rows import below_budget
from bench.reporting.statistics import METHOD, SCAN, controls, estimate, paired


def with_gains(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of one measurement, less the frozen model's own, each with its ``gain`` over it."""
    frozen = controls(rows, "single")
    others = rows[rows.protocol == "single"].drop(frozen.index)
    return others.assign(gain=paired(others, frozen, SCAN))


def overall(gains: pd.DataFrame) -> pd.DataFrame:
    """For each label that has all its figures in every part: mean ``gain``, its bounds, ``worst_gain``, ``seconds``.

    Parts weigh alike. Those that share a data set share their images, so each data set is resampled as one, and the
    data sets' errors add in quadrature.
    """
    share = 1 / gains.groupby(["label", "part"]).gain.transform("size") / gains.part.nunique()
    found = estimate(gains, gains.gain, ["label", "dataset"])
    weight = share.groupby([gains.label, gains.dataset]).sum()

    def total(values: pd.Series) -> pd.Series:
        return values.groupby("label", sort=False).agg(lambda own: own.sum(skipna=False))

    mean = total((gains.gain * share).set_axis(gains.label))
    below, above = (np.sqrt(total((weight * (found[end] - found["mean"])) ** 2)) for end in ("low", "high"))
    labels = gains.assign(short=below_budget(gains)).groupby("label", sort=False)
    frame = pd.DataFrame({"gain": mean, "gain_low": mean - below, "gain_high": mean + above}, mean.index)
    frame = frame.assign(worst_gain=labels.gain.min(), seconds=labels.seconds.mean())
    complete = mean.notna() & (labels.part.nunique().reindex(mean.index) == gains.part.nunique())
    return frame.where(complete, axis=0).assign(below_budget=labels.short.any())


def summary_tables(name: str, rows: pd.DataFrame, matched: str | None, record: Mapping[str, Any]) -> list[Table]:
    """``NAME_gains`` for the `named` rows of one table, and ``NAME_gap`` if the column ``matched`` is among them."""
    gains = with_gains(rows)
    if gains.gain.isna().all():
        return []
    cells, whole = estimate(gains, gains.gain, ["label", "part"]), overall(gains)
    by_part = cells["mean"].unstack().reindex(index=whole.index, columns=rows.part.unique())
    scans = data_and_scans(rows, record)
    parts: list[Heading] = [(part,) for part in by_part]
    body: list[tuple[Heading, list[Value]]] = []
    for label, own in whole.iterrows():
        sums = [
            plain(number(own.gain, "+"), SHORT if own.below_budget else ""),
            plain(interval(own.gain_low, own.gain_high, "+")),
            plain(number(own.worst_gain, "+")),
            plain(number(own.seconds)),
        ]
        body.append(((label,), [*(plain(number(gain, "+")) for gain in by_part.loc[label]), *sums]))
    caption = f"Gain over the frozen model on the same scans, in dB: {scans}."
    notes = ["The mean weighs each column alike.", f"{METHOD}.", timed_on(rows), *legend(body)]
    columns = [*parts, ("Mean",), ("Interval",), ("Worst image",), ("Seconds",)]
    numbers = pd.concat([by_part.add_prefix("gain_in_"), whole], axis=1).reset_index()
    tables = [Table(f"{name}_gains", caption, ("Method",), columns, body, numbers, notes)]
    if matched in by_part.index and len(by_part) > 1:
        gap = cells.xs(matched).reindex(by_part.columns)
        shares = by_part.drop(matched) / gap["mean"].where(gap.low > 0)
        body = [
            ((label,), [plain(DASH if pd.isna(share) else f"{share:z.0%}") for share in own])
            for label, own in shares.iterrows()
        ]
        caption = f"The share of the gap in PSNR from the frozen model to {matched} that each method closes: {scans}."
        notes = ["There is no share where the gap's interval reaches zero."]
        numbers = shares.add_prefix("share_in_").reset_index()
        tables.append(Table(f"{name}_gap", caption, ("Method",), parts, body, numbers, notes))
    return tables
