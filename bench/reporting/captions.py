"""Captions: what a table came from."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from bench.reporting.conventions import DESCRIPTIONS, METRICS, unit_of
from bench.reporting.layout import Layout
from bench.reporting.names import counted
from bench.reporting.rows import on_short_backbone

REDRAWN = (
    "Protocol redrawn: each step and each term of the answer gets a new measurement of the clean image, which no "
    "scanner offers. These figures explain published ones and do not rank methods."
)


def _either(values: Iterable[object]) -> str:
    return " or ".join(dict.fromkeys(map(str, values)))


def _data(rows: pd.DataFrame, record: Mapping[str, Any]) -> str:
    phrases = []
    for name, group in rows.groupby("dataset", sort=False):
        entry = record["datasets"].get(name, {})
        images = counted(group["sample"].nunique(), f"{_either(group.split.unique())} {unit_of(rows)}")
        if unit_of(rows) == "volume":
            images += f" ({counted(group.drop_duplicates('sample').slices.sum(), 'slice')})"
        source = name
        if entry.get("stands_in_for"):
            source += f" (a stand-in for {entry['stands_in_for']})"
        if entry.get("magnitudes"):
            source += " (magnitudes taken from its k-space, then scanned in simulation)"
        phrases.append(f"{images} of {source} at {_either(group['size'].unique())}")
    return "; ".join(phrases)


def _steps(done: pd.DataFrame) -> str:
    budgets = done.loc[done.steps > 0, ["steps", "full_budget"]].drop_duplicates()
    counts = [f"{steps} of {full}" if steps < full else steps for steps, full in budgets.itertuples(index=False)]
    return f"{_either(counts)} steps" if counts else "no adaptation steps"


def data_and_scans(rows: pd.DataFrame, record: Mapping[str, Any]) -> str:
    """The images, seeds, steps and noise of `named` rows."""
    data = _data(rows, record)
    if rows.seed.nunique() > 1:
        data += f", {rows.seed.nunique()} seeds"
    phrases = [data, _steps(rows[rows.status == "ok"])]
    is_raw = rows.noise_model == "measured"
    simulated = rows[(rows.physics == "mri") & ~is_raw]
    if len(simulated):
        phrases.append(f"{_either(simulated.noise_model.unique())} noise of {_either(simulated.noise.unique())}")
    if is_raw.any():
        phrases.append("complex k-space with its own noise, undersampled afterwards")
    if "convention" in rows:
        phrases.append(DESCRIPTIONS[rows.convention.iloc[0]])
    return "; ".join(phrases)


def timed_on(rows: pd.DataFrame) -> str:
    return f"Seconds are an image's mean on {_either(filter(None, rows.hardware.unique()))}."


def caption(layout: Layout, rows: pd.DataFrame, record: Mapping[str, Any]) -> str:
    """For the `named` rows of one table, all of one protocol."""
    done = rows[rows.status == "ok"]
    metrics = "/".join(METRICS[name].heading for name in layout.shown_metrics)
    statistic = "Mean ± standard deviation of" if layout.sd else "Mean"
    sentences = [
        layout.caption,
        f"{statistic} {metrics} over {data_and_scans(rows, record)}.",
        "One measurement an image." if (rows.protocol == "single").all() else REDRAWN,
    ]
    if weights := [name for name in done.weights.unique() if name]:
        summaries = (f"{name} ({record['weights'].get(name, {}).get('summary', 'not recorded')})" for name in weights)
        sentences.append(f"Weights: {'; '.join(summaries)}.")
    for row in done[on_short_backbone(done)].drop_duplicates("weights").itertuples():
        seen = f"{row.training_images:,} images against {row.full_training:,}"
        sentences.append(f"{row.weights} had less training than the paper's backbone: {seen}, counting repeats.")
    if left_out := record["config"].get("leave_out"):
        sentences.append(f"Left out at this scale: {', '.join(left_out)}.")
    if any(not record["config"]["parts"].get(part, {}).get("prepare", True) for part in rows.part.unique()):
        sentences.append("With prepare=false, methods get the coils as measured and are scored on their own output.")
    if rows.oracle.any():
        sentences.append("An oracle column picks its step by PSNR, and is not ranked.")
    if (rows.status == "no model").any():
        sentences.append(f"Not trained: {', '.join(rows.weights[rows.status == 'no model'].unique())}.")
    return " ".join(sentence for sentence in sentences if sentence)
