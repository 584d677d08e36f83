"""The evidence for each claim under each protocol, and the tables that show it."""

from collections.abc import Mapping, Sequence

import pandas as pd

from bench.reporting.cells import DASH, Heading, Table, Value, interval, number, plain
from bench.reporting.claims import Claim
from bench.reporting.comparisons import TIE, UNMEASURED, comparisons
from bench.reporting.decisions import Finding, caveats, decide, finding, rests_on
from bench.reporting.rows import RunFolder
from bench.reporting.statistics import METHOD

PROTOCOLS = {"single": "One measurement", "redrawn": "Redrawn"}
EVIDENCE = [
    *("claim", "protocol", "run", "dataset", "data", "size", "backbone", "settings", "each", "subject", "rival"),
    *("mean", "low", "high", "people", "images", "resampled"),
    *("subject_handicap", "rival_handicap", "short_training", "verdict", "reason", "deciding", "note"),
]
RULES = (
    f"{METHOD}. A comparison holds if the interval of its paired difference lies above the claim's bound, and does not "
    f"hold if it lies below. An interval inside ±{TIE:g} dB is no difference, so a claim of being ahead does not hold. "
    "A side that is below its budget can win, but its loss is inconclusive. A claim holds if, on every data set and "
    "backbone, some variant of the method beats all its rivals; the deciding comparison is the best variant's worst. "
    "Only one measurement ranks methods: the protocol redrawn takes a new one of the clean image at each step."
)


def evidence(claims: Mapping[str, Claim], runs: Sequence[RunFolder]) -> pd.DataFrame:
    """Every comparison that the claims ask for and the runs allow, with its verdict, and whether it decides."""
    lines = []
    for run in runs:
        suite, rows = run.record()["config"]["suite"], run.rows()
        for name, claim in claims.items():
            for protocol in PROTOCOLS if suite in claim.suites else ():
                where = {"claim": name, "protocol": protocol, "run": run.path.resolve().name, "note": claim.note}
                lines += [where | comparison for comparison in comparisons(claim, rows, protocol)]
    found = pd.DataFrame(lines, columns=EVIDENCE).astype({"people": "Int64", "images": "Int64"})
    decisions = (decide(own) for _, own in found.groupby(["claim", "protocol"]))
    deciding = [decision.comparison.name for decision in decisions if decision]
    return found.assign(deciding=found.index.isin(deciding))


def _findings(name: str, claim: Claim, found: pd.DataFrame) -> dict[str, Finding]:
    own = found[found.claim == name]
    return {protocol: finding(claim, own[own.protocol == protocol]) for protocol in PROTOCOLS}


def _cells(result: Finding, notes: dict[str, int]) -> list[Value]:
    """Each remark that ``notes`` lacks is added to it under the next number."""
    numbers = sorted({notes.setdefault(remark, len(notes) + 1) for remark in result.remarks})
    texts = (result.headline, result.difference, result.rests_on, ", ".join(map(str, numbers)))
    return [plain(text) for text in texts]


def _printed(text: str, findings: Mapping[str, Finding], notes: dict[str, int]) -> list[tuple[Heading, list[Value]]]:
    """A claim's lines. Its comparisons go under it, since a column of them would double the table's width."""
    single, redrawn = findings["single"], findings["redrawn"]
    cells = _cells(single, notes)
    lines: list[tuple[Heading, list[Value]]] = [((text,), cells)]
    if single.verdict != UNMEASURED:
        lines.append(((f"↳ {single.compared}",), [plain("") for _ in cells]))
    if redrawn.verdict != UNMEASURED:
        lines.append(((f"↳ Redrawn: {redrawn.compared}",), _cells(redrawn, notes)))
    return lines


def verdicts_table(claims: Mapping[str, Claim], found: pd.DataFrame) -> Table:
    """Each claim with its verdict and deciding comparison, and the same under ``redrawn`` where that was measured.

    Its ``means`` has a row a claim, with the verdict under each protocol's name and their `Finding` in ``findings``.
    """
    lines = []
    body: list[tuple[Heading, list[Value]]] = []
    notes: dict[str, int] = {}
    for name, claim in claims.items():
        findings = _findings(name, claim, found)
        measured = found[(found.claim == name) & (found.verdict != UNMEASURED)]
        lines.append(
            {
                "claim": name,
                "text": claim.text,
                "source": claim.source,
                "at_least": claim.at_least,
                **{protocol: result.verdict for protocol, result in findings.items()},
                "data": "; ".join(measured.data.unique()) or DASH,
                "findings": findings,
            }
        )
        body += _printed(claim.text, findings, notes)
    columns: list[Heading] = [("Verdict",), ("Difference in dB",), ("Over",), ("Notes",)]
    caption = " ".join([*(f"({index}) {remark}" for remark, index in notes.items()), RULES])
    return Table(
        "verdicts", caption, ("Claim, and the comparison that decides it",), columns, body, pd.DataFrame(lines)
    )


def _explained(comparison: pd.Series) -> str:
    verdict = f"{comparison.verdict}: {comparison.reason}" if comparison.reason else comparison.verdict
    sentences = [f"{verdict}.", *caveats(comparison)]
    if comparison.deciding:
        sentences.insert(1, "It decides the claim.")
    return " ".join(sentences)


def evidence_table(name: str, claim: Claim, found: pd.DataFrame) -> Table:
    """The comparisons behind one claim's verdicts, the deciding one first under each protocol."""
    own = found[found.claim == name].sort_values(["protocol", "deciding"], ascending=False, kind="stable")
    body: list[tuple[Heading, list[Value]]] = []
    for _, row in own.iterrows():
        case = f"{row.run}: {row.data} at {row['size']}, {row.backbone}"
        texts = (number(row["mean"], "+"), interval(row.low, row.high, "+"), rests_on(row), _explained(row))
        body.append(((PROTOCOLS[row.protocol], case, row.subject, row.rival, row.settings), [plain(t) for t in texts]))
    stub = ("Protocol", "Case", "Method", "Against", "Settings")
    columns: list[Heading] = [("Difference",), ("Interval",), ("Over",), ("Verdict",)]
    source = f"{claim.source}." if claim.source else ""
    sentences = (source, f"The difference in PSNR must exceed {claim.at_least:g} dB.", claim.note)
    return Table(name, " ".join(filter(None, sentences)), stub, columns, body, own)
