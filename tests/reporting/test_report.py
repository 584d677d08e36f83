import csv
import html.parser
import re
import shutil

import numpy as np
import pandas as pd
import pytest

from bench.locations import PACKAGE, bundled
from bench.reporting.claims import Claim, matches, read_claims
from bench.reporting.rows import RunFolder
from bench.reporting.verdicts import evidence, verdicts_table
from bench.reporting.write import markdown_table
from bench.runner.collect import _description
from bench.runner.plan import plan
from bench.runner.suites import load_config

FROZEN = np.array([20, 25, 30, 35, 40.0])
WOBBLE = np.array([0.1, -0.1, 0.2, -0.2, 0])
CLAIM = {"text": "It gains 1 dB", "data": "ADNI", "suites": "mri_noisy", "at_least": 1}
CLAIM |= {"subject": {"method": "bias_tuning"}, "rivals": {"method": "pretrained"}}
REFERENCE = bundled("results") / "reference"


@pytest.fixture
def judge(tiny, tmp_path):
    """``judge(*cells, **claim)``: the line of a claim. A cell is a method, its gain, and changes to its columns."""
    first, folder = tiny(samples=1, steps=1).set_index("method", drop=False), RunFolder(tmp_path / "run")
    record, curves = folder.record(), folder.curves()

    def make(*cells, **changes):
        rows, points = [], []
        for number, (name, gain, columns) in enumerate([("pretrained", 0, {}), *cells]):
            own = first.loc[[name] * 5].assign(sample=list("abcde"), psnr=FROZEN + gain, steps=200)
            rows.append(own.assign(key=[f"{number}{sample}" for sample in "abcde"], **columns))
            points.append(rows[-1].assign(step=20, psnr=FROZEN - gain)[list(curves)])
        folder.write(pd.concat(rows, ignore_index=True), pd.concat(points, ignore_index=True), record)
        claims = {"claim": Claim(**CLAIM | changes)}
        return verdicts_table(claims, evidence(claims, [folder])).means.iloc[0]

    return make


@pytest.mark.parametrize(
    ("gain", "columns", "verdict"),
    [
        (2, {}, "holds"),
        (0.5, {}, "does not hold"),
        (1.1, {}, "inconclusive"),
        (2, {"steps": 199}, "inconclusive"),
        (-5, {"steps": 199}, "inconclusive"),
        (2, {"short_training": True}, "inconclusive"),
        (2, {"sample": list("avwxy")}, "inconclusive"),
        (2, {"status": ["ok"] * 4 + ["failed"]}, "not measured"),
        (2, {"oracle": True}, "not measured"),
        (2, {"split": "validation"}, "not measured"),
        (2, {"noise": 0.03}, "not measured"),
    ],
)
def test_the_interval_and_the_budget_decide(judge, gain, columns, verdict):
    line = judge(("bias_tuning", gain + WOBBLE, columns))
    assert (line.single, line.redrawn) == (verdict, "not measured")


def test_each_protocol_has_its_own_verdict_and_a_stand_in_is_named(judge):
    cells = [("bias_tuning", WOBBLE, {}), ("bias_tuning", 4 + WOBBLE, {"protocol": "redrawn"})]
    line = judge(*cells, rivals={"method": "pretrained", "protocol": "single"})
    assert (line.single, line.redrawn, line.data) == ("does not hold", "holds", "sample (a stand-in for ADNI)")
    assert judge(*cells, ("pretrained", 5, {"protocol": "redrawn"})).redrawn == "does not hold"
    assert judge(*cells, data="Sample").data == "sample"


def test_some_variant_must_beat_every_rival_in_every_case(judge):
    good, bad = ("bias_tuning", 2 + WOBBLE, {}), ("bias_tuning", WOBBLE, {"label": "other"})
    assert judge(good, bad).single == "holds"
    rivals = [{"method": "pretrained"}, {"method": "zero_filled"}]
    assert judge(good, rivals=rivals).single == "inconclusive"
    assert judge(good, ("zero_filled", 3, {}), rivals=rivals).single == "does not hold"
    assert judge(good, ("zero_filled", 3, {"short_training": True}), rivals=rivals).single == "inconclusive"
    elsewhere = [("pretrained", 0, {"backbone": "b"}), ("bias_tuning", WOBBLE, {"backbone": "b"})]
    assert judge(good, *elsewhere).single == "does not hold"


def test_settings_are_pooled_unless_each_must_hold(judge):
    cells = [
        ("bias_tuning", 4 + WOBBLE, {}),
        ("pretrained", 0, {"ratio": 0.5}),
        ("bias_tuning", WOBBLE, {"ratio": 0.5}),
    ]
    assert (judge(*cells).single, judge(*cells, each="ratio").single) == ("holds", "does not hold")


def test_a_step_is_read_from_the_curve(judge):
    assert judge(("bias_tuning", WOBBLE - 2, {}), subject={"method": "bias_tuning", "step": 20}).single == "holds"


@pytest.mark.data
def test_every_claim_names_rows_that_its_suites_produce(monkeypatch):
    planned = {}
    for name, claim in read_claims().items():
        for suite in claim.suites:
            if suite not in planned:
                cells = plan(load_config(suite, "full", {"samples": 1}))
                planned[suite] = pd.DataFrame([_description(cell, cell.scans[0], "fp32") for cell in cells])
            for where in claim.where:
                rows = planned[suite][matches(planned[suite], where)]
                assert all(matches(rows, side).any() for side in (claim.subject, *claim.rivals)), (name, suite)


def test_the_docs_quote_what_the_reference_rows_give():
    claims = read_claims()
    found = evidence(claims, [RunFolder(path.parent) for path in sorted(REFERENCE.glob("*/run.json"))])
    verdicts = markdown_table(verdicts_table(claims, found))
    assert verdicts == (REFERENCE / "verdicts.md").read_text(encoding="utf-8")
    assert verdicts in (PACKAGE.parent / "docs/findings.md").read_text(encoding="utf-8")
    readme = (PACKAGE.parent / "README.md").read_text(encoding="utf-8").replace("*", "")
    quoted = [
        [cell.strip() for cell in line.split("|")[2:-1]]
        for line in readme.splitlines()
        if re.search(r"\| \**\d\d\.\d\d", line)
    ]
    tables = [pd.read_csv(REFERENCE / f"audit/tables/variants{end}.csv") for end in ("", "_redrawn")]
    measured = [
        table.psnr[table.backbone == backbone] for backbone in ("brain_noisy", "adaptnet_release") for table in tables
    ]
    assert quoted == [[f"{value:.2f}" for value in line] for line in np.transpose(measured)]


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_is_whole_offline_and_keeps_users_text_as_text(tiny, cli, tmp_path):
    label = '=<script>alert("x")</script> & $a_b$'
    methods = ["pretrained", {"name": "adaptnet", "label": label, "options": {"draws": 1}}]
    tiny(methods=methods, protocols=["single", "redrawn"], title="<i>mine</i>", out=tmp_path / "runs/<b>")
    status, out, _ = cli("report", "runs")
    assert status == 0
    assert "AdaptNet gains 3 dB or more over the frozen model on noisy brain MRI: inconclusive" in out
    page = Page(tmp_path / "runs/report.html")
    assert not {"script", "i", "b", "link"} & set(page.tags)
    assert all(link.startswith(("#", "data:image/png;")) for link in page.links)
    assert page.tags.count("img") == 4  # averaged, curves, and a panel for each protocol
    for text in (label, "<i>mine</i>", "Worst image", "below the full budget", "a stand-in for ADNI", "SHA-256"):
        assert text in page.text
    with (tmp_path / "runs/evidence.csv").open(encoding="utf-8") as file:
        assert {line["subject"] for line in csv.DictReader(file)} == {f"'{label}"}
    shutil.rmtree(tmp_path / "runs/<b>/images")
    assert cli("report", "runs/<b>")[0] == 0
    assert Page(tmp_path / "runs/<b>/report.html").tags.count("img") == 2


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a: {text: t, suites: s, subject: {metod: x}, rivals: {method: y}}", "no such column"),
        ("a: {text: t, suites: s, subject: {options: x}, rivals: {method: y}}", "options"),
        ("a: {text: t, suites: s, subject: {method: x}}", "rivals is missing"),
        ("text: t", "each claim's name"),
    ],
)
def test_a_faulty_claim_is_refused_with_its_cause(cli, tmp_path, text, said):
    (tmp_path / "claims.yaml").write_text(text)
    shutil.copytree(REFERENCE / "transfer", tmp_path / "run")
    status, _, error = cli("report", "run", "--claims", "claims.yaml")
    assert (status, said in error) == (2, True)
