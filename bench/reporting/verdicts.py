"""Whether a claim holds, computed from rows under each protocol."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from bench.reporting.cells import DASH, Table, interval, number, plain
from bench.reporting.claims import Claim, Selector, matches
from bench.reporting.names import named
from bench.reporting.rows import RunFolder, below_budget
from bench.reporting.statistics import METHOD, SCAN, estimate, paired

HOLDS, FAILS, INCONCLUSIVE, UNMEASURED = "holds", "does not hold", "inconclusive", "not measured"
PROTOCOLS = {"single": "One measurement", "redrawn": "Redrawn"}
CASE = ["run", "data", "size", "backbone"]
EVIDENCE = [
    *("claim", "protocol", *CASE, "settings", "subject", "rival"),
    *("mean", "low", "high", "resampled", "below_budget", "verdict", "reason"),
]
NOTHING = {"verdict": UNMEASURED, "below_budget": False, "reason": "", "resampled": DASH}
RULES = (
    f"{METHOD}. A comparison holds if the interval of its paired difference lies above the claim's bound, and does not "
    "hold if it lies below; a cell below its method's budget is inconclusive. A claim holds if, on every data set and "
    "backbone measured at full budget, some variant of the method beats all its rivals. Only the first protocol ranks "
    "methods: the second draws a new measurement of the clean image at each step."
)


def _side(rows: pd.DataFrame, curves: pd.DataFrame, selector: Selector, protocol: str) -> pd.DataFrame:
    side = rows[matches(rows, {"protocol": protocol, "oracle": False} | selector)].drop_duplicates([*SCAN, "label"])
    if "step" not in selector:
        return side
    points = curves[curves.step == selector["step"]].drop_duplicates("key")[["key", "psnr"]]
    return side.drop(columns="psnr").merge(points).assign(label=lambda s: s.label + f" at step {selector['step']}")


def _compare(subject: pd.DataFrame, rival: pd.DataFrame, on: list[str], bound: float) -> dict[str, Any]:
    """On the scans that both sides were given; if any of those is unfinished there is no figure."""
    subject, rival = subject.merge(rival[on].drop_duplicates()), rival.merge(subject[on].drop_duplicates())
    if subject.empty or (differences := paired(subject, rival, on)).isna().any():
        return dict(NOTHING)
    found = estimate(subject, differences, ["label"]).iloc[0].to_dict()
    short = bool(below_budget(subject).any() or below_budget(rival).any())
    if short or pd.isna(found["low"]):
        verdict, reason = INCONCLUSIVE, "below the full budget" if short else "one image"
    elif found["low"] <= bound <= found["high"]:
        verdict, reason = INCONCLUSIVE, f"the interval includes {bound:g}"
    else:
        verdict, reason = HOLDS if found["low"] > bound else FAILS, ""
    return found | {"below_budget": short, "verdict": verdict, "reason": reason}


def _comparisons(claim: Claim, rows: pd.DataFrame, curves: pd.DataFrame, protocol: str) -> Iterator[dict[str, Any]]:
    rows = rows[(rows.split == "test") & pd.concat([matches(rows, s) for s in claim.where], axis=1).any(axis=1)]
    subjects = _side(rows, curves, claim.subject, protocol)
    rivals = [_side(rows, curves, selector, protocol) for selector in claim.rivals]
    for (dataset, size, backbone, label, *_), subject in subjects.groupby(
        ["dataset", "size", "backbone", "label", *claim.each], sort=False
    ):
        case = {
            "data": dataset + f" (a stand-in for {claim.data})" * (claim.data.lower() not in ("", dataset.lower())),
            "size": size,
            "backbone": backbone,
            "settings": ", ".join(named(subject)[["sampling", "level"]].agg(" ".join, axis=1).unique()),
            "subject": label,
        }
        for selector, candidates in zip(claim.rivals, rivals, strict=True):
            on = [name for name in SCAN if name not in selector]
            found = [
                {"rival": ", ".join(names)} | _compare(subject, rival, on, claim.at_least)
                for names, rival in candidates.groupby(["label", *selector.keys() & {"backbone"}], sort=False)
            ]
            measured = [comparison for comparison in found if comparison["verdict"] != UNMEASURED]
            missing = {"rival": selector.get("label") or selector.get("method"), **NOTHING}
            yield from (case | comparison for comparison in measured or [missing])


def evidence(claims: Mapping[str, Claim], runs: Sequence[RunFolder]) -> pd.DataFrame:
    """Every comparison that the claims ask for and the runs allow, with its verdict."""
    found = []
    for run in runs:
        suite, rows, curves = run.record()["config"]["suite"], run.rows(), run.curves()
        for name, claim in claims.items():
            for protocol in PROTOCOLS if suite in claim.suites else ():
                where = {"claim": name, "protocol": protocol, "run": run.path.resolve().name}
                found += [where | comparison for comparison in _comparisons(claim, rows, curves, protocol)]
    return pd.DataFrame(found, columns=EVIDENCE).astype({"below_budget": bool})


def _all_of(verdicts: Collection[str]) -> str:
    distinct = set(verdicts)
    return FAILS if FAILS in distinct else distinct.pop() if len(distinct) == 1 else INCONCLUSIVE


def _any_of(verdicts: Collection[str]) -> str:
    return next((verdict for verdict in (HOLDS, INCONCLUSIVE, FAILS) if verdict in set(verdicts)), UNMEASURED)


def verdict(comparisons: pd.DataFrame) -> str:
    """Of one claim under one protocol, by `RULES`."""
    cases = []
    for _, case in comparisons.groupby(CASE):
        if ((case.verdict != UNMEASURED) & ~case.below_budget).any():
            cases.append(_any_of([_all_of(variant.verdict) for _, variant in case.groupby("subject")]))
    return _all_of(cases) if cases else _any_of(comparisons.verdict)


def verdicts_table(claims: Mapping[str, Claim], found: pd.DataFrame) -> Table:
    lines = []
    for name, claim in claims.items():
        own = found[found.claim == name]
        data = "; ".join(own.data[own.verdict != UNMEASURED].unique()) or DASH
        verdicts = {protocol: verdict(own[own.protocol == protocol]) for protocol in PROTOCOLS}
        lines.append({"claim": name, "text": claim.text, "source": claim.source, **verdicts, "data": data})
    body = [((line["text"],), [plain(line[key]) for key in (*PROTOCOLS, "data")]) for line in lines]
    columns = [(title,) for title in (*PROTOCOLS.values(), "Measured on")]
    return Table("verdicts", RULES, ("Claim",), columns, body, pd.DataFrame(lines))  # type: ignore[arg-type]


def evidence_table(name: str, claim: Claim, found: pd.DataFrame) -> Table:
    """The comparisons behind one claim's verdicts."""
    own = found[found.claim == name].sort_values("protocol", ascending=False, kind="stable")
    body = [
        (
            (PROTOCOLS[c.protocol], f"{c.run}: {c.data} at {c.size}, {c.backbone}", c.subject, c.rival, c.settings),
            [
                plain(number(c.mean, "+")),
                plain(interval(c.low, c.high, "+")),
                plain(c.resampled),
                plain(c.verdict + f": {c.reason}" * bool(c.reason)),
            ],
        )
        for c in own.itertuples()
    ]
    stub = ("Protocol", "Case", "Method", "Against", "Settings")
    columns = [(title,) for title in ("Difference", "Interval", "Over", "Verdict")]
    caption = f"{claim.source}{'. ' * bool(claim.source)}The difference in PSNR must exceed {claim.at_least:g} dB."
    return Table(name, caption, stub, columns, body, own)  # type: ignore[arg-type]
