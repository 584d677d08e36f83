"""The rules of a verdict, and what is shown of it, on rows that are made up."""

import io
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest

from bench.reporting.claims import Claim
from bench.reporting.claims_figure import claims_figure, claims_png
from bench.reporting.figures import figure_style
from bench.reporting.rows import COLUMNS
from bench.reporting.verdicts import evidence, evidence_table, verdicts_table
from bench.reporting.write import markdown_table

FROZEN = np.array([20, 25, 30, 35, 40.0])
WOBBLE = np.array([0.1, -0.1, 0.2, -0.2, 0])  # its interval is about 0.2 dB either side
CLAIM = {"text": "It wins", "data": "ADNI", "suites": "s", "subject": {"method": "mine"}, "rivals": {"method": "rival"}}
ROW = {
    **{"dataset": "brain", "split": "test", "sample": list("abcde"), "subject": list("ppqqq"), "size": "8x8"},
    **{"mask": "gaussian", "ratio": 0.25, "noise": 0.1, "seed": 0, "protocol": "single", "status": "ok"},
    **{"backbone": "net", "steps": 200, "full_budget": 200, "training_images": 1000},
    **{"oracle": False, "short_training": False, "noise_model": "complex", "projector": ""},
}
FEW_STEPS = {"steps": 20}
SHORT = {"short_training": True}
OWN_SHORT = {"weights": "own", **SHORT}


def column(method, gain, **changes):
    """Five images of two people by one method, ``gain`` above `FROZEN`."""
    values = ROW | {"method": method, "label": method.title(), "psnr": FROZEN + gain} | changes
    values = {"weights": values["backbone"], "options": json.dumps({"steps": values["steps"]})} | values
    rows = pd.DataFrame(values).reindex(columns=list(COLUMNS))
    return rows.astype({name: kind for name, kind in COLUMNS.items() if kind != "str"})


def mine(gain, **changes):
    return column("mine", gain + WOBBLE, **changes)


def rival(**changes):
    return column("rival", 0, **changes)


@dataclass
class Run:
    """As much of a run's folder as the evidence reads."""

    columns: tuple
    path: Path = Path("run")

    def record(self):
        return {"config": {"suite": "s"}}

    def rows(self):
        return pd.concat(self.columns, ignore_index=True)


def report(*columns, **changes):
    claims = {"claim": Claim(**CLAIM | changes)}
    found = evidence(claims, [Run(columns)])
    return verdicts_table(claims, found), found


def judge(*columns, under="single", **changes):
    return report(*columns, **changes)[0].means.findings[0][under]


@pytest.mark.parametrize(
    ("gain", "changes", "verdict"),
    [
        (2, {}, "holds"),
        (0.5, {}, "does not hold"),
        (1.1, {}, "inconclusive"),
        (2, {"sample": list("avwxy")}, "inconclusive"),
        (2, {"status": ["ok"] * 4 + ["failed"]}, "not measured"),
        (2, {"oracle": True}, "not measured"),
        (2, {"split": "validation"}, "not measured"),
        (2, {"noise": 0.03}, "not measured"),
    ],
)
def test_the_interval_decides(gain, changes, verdict):
    line = report(mine(gain, **changes), rival(), at_least=1)[0].means.iloc[0]
    assert (line.single, line.redrawn) == (verdict, "not measured")


@pytest.mark.parametrize(
    ("gain", "bound", "headline"),
    [
        (0, 0, "does not hold: no difference"),
        (0.05, 0, "does not hold: no difference"),  # though all of the interval is above zero
        (0.05, 0.02, "does not hold: no difference"),
        (0, 3, "does not hold: no difference"),
        (-0.05, -0.1, "holds: no difference"),
        (-0.05, -0.05, "inconclusive"),
        (0.1, 0, "holds"),
        (-0.1, -0.1, "inconclusive"),
        (3, 3, "inconclusive"),  # near the bound is no tie
    ],
)
def test_a_tie_refutes_being_ahead_and_confirms_coming_close(gain, bound, headline):
    assert judge(column("mine", gain + WOBBLE / 10), rival(), at_least=bound).headline == headline


@pytest.mark.parametrize("handicap", [FEW_STEPS, OWN_SHORT])
def test_a_handicapped_side_can_win_but_not_lose(handicap):
    def verdicts(mine_has, rival_has):
        gains = (2 + WOBBLE, WOBBLE / 10, WOBBLE - 2)
        return [judge(column("mine", gain, **mine_has), rival(**rival_has)).verdict for gain in gains]

    assert verdicts(handicap, {}) == ["holds", "inconclusive", "inconclusive"]
    assert verdicts({}, handicap) == ["inconclusive", "does not hold", "does not hold"]
    assert verdicts(FEW_STEPS, handicap) == ["inconclusive"] * 3


def test_a_handicap_is_named_even_where_it_decides_nothing():
    assert "The rival is below the full budget of training." in judge(mine(-2), rival(**OWN_SHORT)).remarks
    assert "The method is below the full budget of steps." in judge(mine(2, **FEW_STEPS), rival()).remarks


@pytest.mark.parametrize(("gain", "verdict"), [(2, "holds"), (-2, "does not hold")])
def test_short_training_that_both_sides_have_is_named_and_blocks_nothing(gain, verdict):
    shared = judge(mine(gain, **SHORT), rival(**SHORT))
    assert (shared.verdict, "the same weights" in shared.details) == (verdict, True)
    other = {"method": "rival", "backbone": "other"}
    equal = judge(mine(gain, **SHORT), rival(backbone="other", **SHORT), rivals=other)
    assert (equal.verdict, "the same training" in equal.details) == (verdict, True)
    for unlike in ({"training_images": 500}, {"training_images": None}, {"weights": "own"}):
        columns = mine(gain, **SHORT), rival(backbone="other", **SHORT, **unlike)
        assert judge(*columns, rivals=other).verdict == "inconclusive"


def test_a_column_that_is_meant_to_be_short_is_no_handicap_and_no_variant():
    brief = {"label": "Brief", **FEW_STEPS}
    asked = judge(mine(2), mine(-2, **brief), rival(), subject={"method": "mine", "options": FEW_STEPS})
    assert (asked.verdict, asked.compared) == ("does not hold", "Brief against Rival on brain")
    assert "budget" not in asked.details
    assert judge(mine(-2), mine(2, **brief), rival()).verdict == "does not hold"
    assert judge(mine(2), rival(), column("rival", 5, **brief)).verdict == "holds"


def test_an_unfinished_column_counts_by_the_steps_that_it_will_take():
    def unfinished(rows):
        return rows.assign(status="not run", psnr=np.nan, steps=pd.array([None] * 5, "Int64"))

    brief = mine(2, label="Brief", **FEW_STEPS)
    assert judge(unfinished(mine(2)), brief, rival()).verdict == "not measured"
    assert judge(unfinished(brief.assign(label="Other")), brief, rival()).verdict == "holds"


def test_each_protocol_has_its_own_verdict_and_a_stand_in_is_named():
    columns = [mine(-1), mine(4, protocol="redrawn"), rival()]
    line = report(*columns, rivals={"method": "rival", "protocol": "single"})[0].means.iloc[0]
    assert (line.single, line.redrawn, line.data) == ("does not hold", "holds", "brain (a stand-in for ADNI)")
    assert judge(*columns, column("rival", 5, protocol="redrawn"), under="redrawn").verdict == "does not hold"
    assert report(*columns, data="Brain")[0].means.data[0] == "brain"


def test_the_best_variants_worst_rival_in_the_worst_case_decides():
    rivals = [{"method": "rival"}, {"method": "strong"}]
    columns = [mine(3), mine(-1, label="Poor"), rival(), column("strong", 1)]
    found = judge(*columns, rivals=rivals)
    assert (found.verdict, found.compared) == ("holds", "Mine against Strong on brain")
    assert found.mean == pytest.approx(2)
    elsewhere = [rows.assign(backbone="b") for rows in (mine(0.5), rival(), column("strong", 1))]
    table, lines = report(*columns, *elsewhere, rivals=rivals)
    found = table.means.findings[0]["single"]
    assert (found.verdict, found.compared) == ("does not hold", "Mine against Strong on brain, backbone b")
    assert lines[lines.deciding][["backbone", "rival"]].to_numpy().tolist() == [["b", "Strong"]]


def test_a_missing_rival_leaves_a_claim_open_unless_another_refutes_it():
    rivals = [{"method": "rival"}, {"method": "absent"}]
    found = judge(mine(2), rival(), rivals=rivals)
    assert (found.verdict, found.remarks[0]) == ("inconclusive", "It was not measured against absent.")
    assert judge(mine(-2), rival(), rivals=rivals).verdict == "does not hold"


def test_only_a_case_that_had_few_steps_and_decided_nothing_is_left_out():
    def with_another(mine_has, rival_has):
        return judge(mine(2), rival(), mine(-2, dataset="ixi", **mine_has), rival(dataset="ixi", **rival_has)).verdict

    assert with_another(FEW_STEPS, {}) == "holds"
    assert with_another({}, FEW_STEPS) == "does not hold"
    assert with_another(OWN_SHORT, {}) == "inconclusive"


def test_settings_are_pooled_unless_each_must_hold():
    columns = [mine(4), rival(), mine(-1, ratio=0.5), rival(ratio=0.5)]
    each = judge(*columns, each="ratio")
    assert (judge(*columns).verdict, each.verdict) == ("holds", "does not hold")
    assert each.compared.endswith("ratio 0.5")


def test_a_verdict_is_shown_with_its_comparison_its_people_and_its_note():
    table, found = report(mine(2), rival(), note="A note.")
    (line,) = found[found.deciding].itertuples()
    assert (line.mean, line.people, line.images, line.note) == (pytest.approx(2), 2, 5, "A note.")
    assert 1.75 < line.low < 1.85 < 2.15 < line.high < 2.25
    _, _, claim, compared, _, caption = markdown_table(table).splitlines()
    cells = [cell.strip() for cell in claim.split("|")[1:-1]]
    assert cells == [
        "It wins",
        "holds",
        f"+2.00 (+{line.low:.2f} to +{line.high:.2f})",
        "5 images of 2 subjects",
        "1, 2",
    ]
    assert "Mine against Rival on brain" in compared
    assert caption.startswith("(1) The data set brain is a stand-in for ADNI. (2) A note. ")
    assert evidence_table("claim", Claim(**CLAIM, note="A note."), found).caption.endswith("A note.")


def test_a_claim_that_no_run_bears_on_keeps_its_note_and_its_place_in_the_figure():
    table, found = report(mine(2), rival(), suites="another", note="It needs a GPU.")
    assert (len(found), table.means.single[0]) == (0, "not measured")
    assert table.caption.startswith("(1) It needs a GPU.")
    assert PIL.Image.open(io.BytesIO(claims_png(table))).format == "PNG"


def many_verdicts():
    """22 long claims, with differences of either sign from 0.02 to 7 dB, and bounds of 0, 3 and -0.1."""
    gains = np.geomspace(0.02, 7, 22) * np.resize([1, -1], 22)
    label = "A method with a $long$ name, at its best step (oracle)"
    columns = [column(f"m{i}", gain + WOBBLE * abs(gain) ** 0.5, label=label) for i, gain in enumerate(gains)]
    text = "At its best step, the method comes within 0.1 dB of the matched prior from 20 % sampling on, on any mask"
    claims = {
        f"m{i}": Claim(**CLAIM | {"text": text, "subject": {"method": f"m{i}"}, "at_least": bound})
        for i, bound in enumerate(np.resize([0, 3, -0.1], 22))
    }
    return verdicts_table(claims, evidence(claims, [Run((*columns, rival()))])), gains


def test_the_figure_draws_each_difference_and_bound_and_no_text_collides():
    table, gains = many_verdicts()
    with figure_style():
        figure = claims_figure(table.means)
        page, plot = figure.axes
        boxes = [text.get_window_extent() for text in page.texts]

    def drawn(gid):
        return plot.findobj(lambda artist: artist.get_gid() == gid)

    intervals = [(found["single"].low, found["single"].high) for found in table.means.findings]
    np.testing.assert_allclose([line.get_xdata()[0] for line in drawn("mean")], gains)
    np.testing.assert_allclose([line.get_xdata() for line in drawn("interval")], intervals)
    assert [line.get_segments()[0][0, 0] for line in drawn("bound")] == table.means.at_least.tolist()
    assert plot.get_xlim()[0] < np.min(intervals) < np.max(intervals) < plot.get_xlim()[1]
    zero, smallest = plot.transData.transform([(0, 0), (gains[0], 0)])[:, 0]
    assert smallest - zero > 0.04 * figure.dpi  # more than the marker's radius, in inches
    assert {found["single"].headline for found in table.means.findings} < {text.get_text() for text in page.texts}
    for box in boxes:
        assert box.count_overlaps([*boxes, plot.bbox]) == 1
        assert 0 < box.x0 < box.x1 < figure.bbox.x1
