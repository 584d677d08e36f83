"""The comparisons that a claim asks for: one method against one rival, on the scans that both were given."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from bench.reporting.cells import DASH
from bench.reporting.claims import Claim, Selector, asks_for_steps, matches
from bench.reporting.names import named
from bench.reporting.statistics import CONTROL, SCAN, estimate, paired

HOLDS, FAILS, INCONCLUSIVE, UNMEASURED = "holds", "does not hold", "inconclusive", "not measured"
TIE = 0.1  # in dB, either side of zero
NO_DIFFERENCE = "no difference"
CASE = ["dataset", "size", "backbone"]
NOTHING = {
    "verdict": UNMEASURED,
    "reason": "",
    "resampled": DASH,
    "subject_handicap": "",
    "rival_handicap": "",
    "short_training": "",
}


def _side(rows: pd.DataFrame, selector: Selector, protocol: str) -> pd.DataFrame:
    """The rows of one side, with ``few_steps`` true for those that have fewer than they should.

    A short column gives way to a full one of the same method, even one that is not finished yet.
    """
    side = rows[matches(rows, {"protocol": protocol, "oracle": False} | selector)].drop_duplicates([*SCAN, "label"])
    if asks_for_steps(selector):
        return side.assign(few_steps=False)
    planned = {text: json.loads(text).get("steps") for text in side.options.unique()}
    steps = side.steps.fillna(side.options.map(planned).astype("Int64"))
    side = side.assign(few_steps=(steps < side.full_budget).fillna(False).astype(bool))
    none_is_full = side.groupby([*CASE, "method"]).few_steps.transform("all").astype(bool)
    return side[none_is_full | ~side.few_steps]


def _is_backbone(rows: pd.DataFrame) -> pd.Series:
    """Whether each row starts from a backbone, and not from weights that its method trained for itself."""
    return (rows.weights == rows.backbone) | (rows.method == CONTROL)


def _handicap(few_steps: pd.Series, short_training: pd.Series) -> str:
    lacking = {"steps": few_steps.any(), "training": short_training.any()}
    return " and ".join(name for name, lacks in lacking.items() if lacks)


def _handicaps(subject: pd.DataFrame, rival: pd.DataFrame, on: list[str]) -> dict[str, str]:
    """What each side lacks against the other: its budget of steps, or of training.

    Short training is no handicap where both sides have it: in weights that they share, or in two backbones that saw
    equally many images. Then ``short_training`` says which of the two it is.
    """
    subject = subject.reset_index(drop=True)
    rival = subject[on].merge(rival.drop_duplicates(on), "left")
    shared = subject.weights == rival.weights
    equally_long = (subject.training_images == rival.training_images).fillna(False).astype(bool)
    level = shared | (equally_long & _is_backbone(subject) & _is_backbone(rival))
    both_short = level & (subject.short_training | rival.short_training)
    short_training = ""
    if both_short.any():
        short_training = "shared" if shared[both_short].all() else "equal"
    return {
        "subject_handicap": _handicap(subject.few_steps, subject.short_training & ~level),
        "rival_handicap": _handicap(rival.few_steps, rival.short_training & ~level),
        "short_training": short_training,
    }


def _by_interval(low: float, high: float, bound: float) -> tuple[str, str]:
    """The verdict and its reason. A tie refutes a claim of being ahead, but not one of coming close."""
    if pd.isna(low):
        return INCONCLUSIVE, "one image gives no interval"
    tied = low >= -TIE and high <= TIE
    reason = NO_DIFFERENCE if tied else ""
    if high < bound or (tied and bound >= 0):
        return FAILS, reason
    if low > bound:
        return HOLDS, reason
    return INCONCLUSIVE, f"the interval includes {bound:g}"


def _compare(subject: pd.DataFrame, rival: pd.DataFrame, on: list[str], bound: float) -> dict[str, Any]:
    """On the scans that both sides were given; if any of those is unfinished there is no figure."""
    subject, rival = subject.merge(rival[on].drop_duplicates()), rival.merge(subject[on].drop_duplicates())
    if subject.empty or (differences := paired(subject, rival, on)).isna().any():
        return dict(NOTHING)
    found = estimate(subject, differences, ["label"]).iloc[0].to_dict()
    handicaps = _handicaps(subject, rival, on)
    verdict, reason = _by_interval(found["low"], found["high"], bound)
    # Only the loser's handicap matters: with its full budget it might have done better.
    if verdict == FAILS and handicaps["subject_handicap"]:
        verdict, reason = INCONCLUSIVE, "the method might do better with its full budget"
    elif verdict == HOLDS and handicaps["rival_handicap"]:
        verdict, reason = INCONCLUSIVE, "the rival might do better with its full budget"
    return {
        **found,
        **handicaps,
        "settings": _settings(subject),
        "people": subject.subject.nunique(),
        "images": subject["sample"].nunique(),
        "verdict": verdict,
        "reason": reason,
    }


def _settings(rows: pd.DataFrame) -> str:
    words = named(rows)
    return ", ".join((words.sampling + " " + words.level).unique())


def _against(subject: pd.DataFrame, rivals: pd.DataFrame, selector: Selector, bound: float) -> list[dict[str, Any]]:
    """A comparison for each column that ``selector`` found, or a single one that says that none was measured."""
    on = [name for name in SCAN if name not in selector]
    column = ["label", "backbone"] if "backbone" in selector else ["label"]
    found = [
        {"rival": " with ".join(names)} | _compare(subject, rival, on, bound)
        for names, rival in rivals.groupby(column, sort=False)
    ]
    measured = [comparison for comparison in found if comparison["verdict"] != UNMEASURED]
    wanted = selector.get("label") or selector.get("method") or selector
    return measured or [{"rival": str(wanted), **NOTHING}]


def comparisons(claim: Claim, rows: pd.DataFrame, protocol: str) -> Iterator[dict[str, Any]]:
    """Each variant of the claim's subject against each of its rivals, in each `CASE` of one run's ``rows``."""
    in_scope = pd.concat([matches(rows, selector) for selector in claim.where], axis=1).any(axis=1)
    rows = rows[in_scope & (rows.split == "test")]
    rivals = [_side(rows, selector, protocol) for selector in claim.rivals]
    subjects = _side(rows, claim.subject, protocol).groupby([*CASE, "label", *claim.each], sort=False)
    for (dataset, size, backbone, label, *values), subject in subjects:
        stands_in = claim.data.lower() not in ("", dataset.lower())
        case = {
            "dataset": dataset,
            "data": f"{dataset} (a stand-in for {claim.data})" if stands_in else dataset,
            "size": size,
            "backbone": backbone,
            "settings": _settings(subject),
            "each": ", ".join(f"{name} {value}" for name, value in zip(claim.each, values, strict=True)),
            "subject": label,
        }
        for selector, candidates in zip(claim.rivals, rivals, strict=True):
            for comparison in _against(subject, candidates, selector, claim.at_least):
                yield case | comparison
