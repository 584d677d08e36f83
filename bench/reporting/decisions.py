"""From a claim's comparisons to its verdict, the one comparison that decides it, and the words that report both."""

from dataclasses import dataclass

import pandas as pd

from bench.reporting.cells import DASH, interval, number
from bench.reporting.claims import Claim
from bench.reporting.comparisons import CASE, FAILS, HOLDS, INCONCLUSIVE, NO_DIFFERENCE, UNMEASURED
from bench.reporting.names import counted

WORST_FIRST = (FAILS, INCONCLUSIVE, HOLDS)
SHORT_TRAINING = {
    "shared": "Both sides start from the same weights, which had less training than the paper's.",
    "equal": "Both backbones had the same training, which was shorter than the paper's.",
}


@dataclass(frozen=True)
class Decision:
    """A verdict, and the ``comparison`` that decides it. ``missing`` names rivals whose absence leaves it open."""

    verdict: str
    comparison: pd.Series
    missing: tuple[str, ...] = ()


def _standing(decision: Decision) -> tuple[int, float]:
    """Orders decisions from the worst for the claim to the best."""
    return WORST_FIRST.index(decision.verdict), decision.comparison["mean"]


def _against_all_rivals(variant: pd.DataFrame) -> Decision:
    measured = variant.verdict != UNMEASURED
    worst = min((Decision(row.verdict, row) for _, row in variant[measured].iterrows()), key=_standing)
    if worst.verdict == FAILS or measured.all():
        return worst
    return Decision(INCONCLUSIVE, worst.comparison, tuple(variant.rival[~measured].unique()))


def _measured(comparisons: pd.DataFrame, by: list[str]) -> list[pd.DataFrame]:
    """The groups of ``comparisons`` in which something was measured."""
    groups = (group for _, group in comparisons.groupby(by, sort=False))
    return [group for group in groups if (group.verdict != UNMEASURED).any()]


def _is_trial(case: pd.DataFrame) -> bool:
    """Whether a case was run with too few steps throughout, and decided nothing."""
    measured = case[case.verdict != UNMEASURED]
    few_steps = (measured.subject_handicap + measured.rival_handicap).str.contains("steps")
    return bool((few_steps & (measured.verdict == INCONCLUSIVE)).all())


def decide(comparisons: pd.DataFrame) -> Decision | None:
    """For one claim under one protocol: the worst rival of the best variant in the worst case, if any was measured."""
    cases = _measured(comparisons, ["run", *CASE])
    counting = [case for case in cases if not _is_trial(case)] or cases
    best_variants = [max(map(_against_all_rivals, _measured(case, ["subject"])), key=_standing) for case in counting]
    return min(best_variants, key=_standing, default=None)


def rests_on(comparison: pd.Series) -> str:
    if comparison.verdict == UNMEASURED:
        return DASH
    return f"{counted(comparison.images, 'image')} of {counted(comparison.people, 'subject')}"


def caveats(comparison: pd.Series) -> list[str]:
    """A sentence for each way in which a side had less than its source gave it."""
    handicaps = {"method": comparison.subject_handicap, "rival": comparison.rival_handicap}
    sentences = [f"The {side} is below the full budget of {lack}." for side, lack in handicaps.items() if lack]
    if comparison.short_training:
        sentences.append(SHORT_TRAINING[comparison.short_training])
    return sentences


@dataclass(frozen=True)
class Finding:
    """A `Decision` as tables, figures and the terminal show it. The defaults are those of a claim not measured.

    Attributes:
        headline: the verdict, and whether it comes from a tie.
        compared: the method, the rival and the data.
        remarks: whole sentences that qualify the verdict, ending with the claim's note.
    """

    verdict: str = UNMEASURED
    headline: str = UNMEASURED
    mean: float = float("nan")
    low: float = float("nan")
    high: float = float("nan")
    compared: str = DASH
    rests_on: str = DASH
    remarks: tuple[str, ...] = ()

    @property
    def difference(self) -> str:
        mean = number(self.mean, "+")
        return mean if pd.isna(self.low) else f"{mean} ({interval(self.low, self.high, '+')})"

    @property
    def details(self) -> str:
        """Everything but the headline, as a paragraph."""
        if self.verdict == UNMEASURED:
            return " ".join(self.remarks)
        return " ".join([f"{self.compared}: {self.difference} dB, over {self.rests_on}.", *self.remarks])


def _compared(comparison: pd.Series, comparisons: pd.DataFrame) -> str:
    """The method, the rival, the data set, and what else tells ``comparison`` from the claim's other ones."""
    same_data = comparisons[comparisons.dataset == comparison.dataset]
    words = [f"{comparison.subject} against {comparison.rival} on {comparison.dataset}"]
    words += [f"{name} {comparison[name]}" for name in ("size", "backbone") if same_data[name].nunique() > 1]
    if comparison.each:
        words.append(comparison.each)
    return ", ".join(words)


def finding(claim: Claim, comparisons: pd.DataFrame) -> Finding:
    """What the ``comparisons`` of one protocol say about ``claim``."""
    note = [claim.note] if claim.note else []
    decision = decide(comparisons)
    if decision is None:
        return Finding(remarks=tuple(note))
    deciding, headline, remarks = decision.comparison, decision.verdict, []
    if decision.missing:
        remarks.append(f"It was not measured against {', '.join(decision.missing)}.")
    remarks += caveats(deciding)
    if deciding.verdict == INCONCLUSIVE:
        remarks.append(f"{deciding.reason.capitalize()}.")
    elif deciding.reason == NO_DIFFERENCE and not decision.missing:
        headline = f"{headline}: {NO_DIFFERENCE}"
    if deciding.data != deciding.dataset:
        remarks.append(f"The data set {deciding.dataset} is a stand-in for {claim.data}.")
    return Finding(
        verdict=decision.verdict,
        headline=headline,
        mean=deciding["mean"],
        low=deciding.low,
        high=deciding.high,
        compared=_compared(deciding, comparisons),
        rests_on=rests_on(deciding),
        remarks=(*remarks, *note),
    )
