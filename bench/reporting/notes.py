"""What a reader of a table must know beyond its caption, in sentences that stand under it."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import pandas as pd

from bench.locations import SUITES
from bench.reporting.conventions import CONVENTION_NOTES, METRICS
from bench.reporting.layout import Layout
from bench.reporting.names import in_words
from bench.reporting.rows import has_few_steps, on_short_backbone
from bench.reporting.statistics import controls

MOST_NAMED = 6
BUNDLED_DATA = ("sample", "sample_ct", "sample_photos", "sample_raw")
QUICK = (
    "The quick scale shows that everything runs, and is no evidence: with so little data and so few steps, "
    "adaptation is not expected to win."
)
REDRAWN = (
    "Protocol redrawn: each step and each term of the answer gets a new measurement of the clean image, which no "
    "scanner offers. Such figures only explain published ones."
)
NOT_MEASURED = "A dash was not measured."
UNLIKE = "A method that lacks some of the scans that its rivals have is a dash."
PUBLISHED = "Published figures are those of AdaptNet's paper, on its own images and weights, and are not ranked."


def how_to_read(layout: Layout, rows: pd.DataFrame) -> str:
    """Which way is better, and which method to compare the others with."""
    lower = [METRICS[name].heading for name in layout.shown_metrics if not METRICS[name].higher_is_better]
    if not lower:
        sentence = "Higher is better."
    elif len(lower) == len(layout.shown_metrics):
        sentence = "Lower is better."
    else:
        sentence = f"Higher is better, and for {in_words(lower)} lower."
    frozen = controls(rows[rows.status == "ok"], "single")
    if len(frozen) and rows.label.nunique() > 1:
        sentence += f" {frozen.label.iloc[0]} is the frozen model, which adaptation has to beat."
    return sentence


def timed_on(rows: pd.DataFrame) -> str:
    return f"Seconds are an image's mean on {' or '.join(filter(None, rows.hardware.unique()))}."


def _some(names: list[str]) -> str:
    if len(names) > MOST_NAMED:
        names = [*names[: MOST_NAMED - 1], f"{len(names) - MOST_NAMED + 1} more"]
    return in_words(names)


def partial_notes(means: pd.DataFrame, is_shown: pd.Series, place: list[str]) -> list[str]:
    """What a table lacks. ``is_shown`` is false for the cells of the settings that it leaves out."""
    if (means.ok | means.failed).all():
        return []
    if not means.ok.any():
        return [f"None of the {len(means)} cells has figures yet."]
    sentences = [f"Partial: {means.ok.sum()} of {len(means)} cells have figures, and only those are compared."]
    if "label" in means:
        was_tried = (means.ok | means.failed).groupby(means.label, sort=False).any()
        if untried := list(was_tried.index[~was_tried]):
            sentences.append(f"There are none yet for {_some(untried)}.")
    telling = [dimension for dimension in place if means[dimension].nunique() > 1]
    hidden = means.loc[~is_shown, telling].drop_duplicates()
    if len(hidden):
        settings = [" ".join(names) for names in hidden.itertuples(index=False)]
        sentences.append(f"Settings with none are not shown: {_some(settings)}.")
    return [" ".join(sentences)]


def _quick_scale(rows: pd.DataFrame, config: Mapping[str, Any]) -> list[str]:
    """Overrides can give a quick run real data and full steps, and then there is nothing to warn of."""
    is_token = rows.dataset.isin(BUNDLED_DATA) | has_few_steps(rows)
    if config["scale"] != "quick" or not is_token.any():
        return []
    suite = config["suite"]
    if not (SUITES / f"{suite}.yaml").exists() or (rows.noise_model == "measured").any():
        return [f"{QUICK} For the full table, pass --scale full."]
    return [
        f"{QUICK} The full table is in the repository's results/reference/{suite}/tables/. "
        "It may be partial; to fill it, run: python -m bench reproduce"
    ]


def warnings(layout: Layout, rows: pd.DataFrame, record: Mapping[str, Any]) -> list[str]:
    """The notes without which the table of these `named` rows would mislead."""
    notes = []
    if (rows.protocol == "redrawn").any():
        notes.append(REDRAWN)
    if rows.oracle.any():
        notes.append("An oracle picks its step or its setting by PSNR, and is not ranked.")
    if "gain" in layout.extras:
        notes.append("Mean gain is over the first row, in dB.")
    if "seconds" in layout.extras and (rows.status == "ok").any():
        notes.append(timed_on(rows))
    return notes + _quick_scale(rows, record["config"])


def _steps(done: pd.DataFrame) -> list[str]:
    """Each method's steps, unless all took one count and that is their full budget."""
    budgets = done.loc[done.steps > 0, ["label", "steps", "full_budget"]].drop_duplicates()
    if budgets.steps.nunique() <= 1 and not has_few_steps(budgets).any():
        return []
    labels = defaultdict(list)
    for label, steps, full in budgets.itertuples(index=False):
        labels[f"{steps} of {full}" if steps < full else str(steps)].append(label)
    return ["Steps: " + "; ".join(f"{count} for {in_words(names)}" for count, names in labels.items()) + "."]


def _weights(done: pd.DataFrame, record: Mapping[str, Any]) -> list[str]:
    names = defaultdict(list)
    for name in filter(None, done.weights.unique()):
        names[record["weights"].get(name, {}).get("summary", "not recorded")].append(name)
    notes = [f"Weights {in_words(alike)}: {summary}." for summary, alike in names.items()]
    for row in done[on_short_backbone(done)].drop_duplicates("weights").itertuples():
        seen = f"{row.training_images:,} images against {row.full_training:,}"
        notes.append(f"{row.weights} had less training than the paper's backbone: {seen}, counting repeats.")
    return notes


def details(layout: Layout, rows: pd.DataFrame, record: Mapping[str, Any]) -> list[str]:
    """The notes on how the figures of these `named` rows were made."""
    done = rows[rows.status == "ok"]
    notes = [CONVENTION_NOTES[layout.convention]] if layout.convention in CONVENTION_NOTES else []
    notes += [*_steps(done), *_weights(done, record)]
    if untrained := list(rows.weights[rows.status == "no model"].unique()):
        notes.append(f"Not trained: {in_words(untrained)}.")
    if left_out := record["config"].get("leave_out"):
        notes.append(f"Left out of this run: {', '.join(left_out)}.")
    if any(not record["config"]["parts"].get(part, {}).get("prepare", True) for part in rows.part.unique()):
        notes.append("With prepare=false, methods get the coils as measured and are scored on their own output.")
    return notes
