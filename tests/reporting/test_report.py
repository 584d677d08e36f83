import csv
import html.parser
import re
import shutil

import numpy as np
import pandas as pd
import pytest

from bench.locations import PACKAGE, bundled
from bench.reference.plan import read_plan, suite_in
from bench.reporting.claims import matches, read_claims
from bench.reporting.rows import RunFolder
from bench.reporting.verdicts import evidence, verdicts_table
from bench.reporting.write import markdown_table
from bench.runner.collect import _description
from bench.runner.plan import plan
from bench.runner.suites import load_config

REFERENCE = bundled("results") / "reference"


@pytest.mark.data
def test_every_claim_names_rows_that_its_suites_produce():
    planned, runs = {}, read_plan(REFERENCE).runs
    for name, claim in read_claims().items():
        for suite in claim.suites:
            if suite not in planned:
                keys = {"samples": 1, "tuned": None, "leave_out": [], "only": []}
                cells = plan(load_config(suite_in(REFERENCE, runs[suite]), "reference", keys))
                planned[suite] = pd.DataFrame([_description(cell, cell.truths[0], "fp32") for cell in cells])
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


def quoted_line(page, start):
    """The cells of the one line of a table that begins with ``start``, without the first."""
    (line,) = (
        line for line in (PACKAGE.parent / page).read_text(encoding="utf-8").splitlines() if line.startswith(start)
    )
    return [cell.strip() for cell in line.split("|")[2:-1]]


def test_the_readme_quotes_the_gains_under_shifts():
    psnr = RunFolder(REFERENCE / "shift").rows().pivot_table("psnr", "part", "label")
    gains = psnr["Auto (per data set)"] - psnr["Pre-trained"]
    parts = ["none", "ixi", "photos", "knee", "mask", "dose", "less_noise", "more_noise"]
    assert quoted_line("README.md", "| Gain (dB)") == [f"{gains[part]:+.2f}" for part in parts]


def test_the_readme_quotes_the_comparison_with_bart():
    psnr = RunFolder(REFERENCE / "raw").rows().pivot_table("body_psnr", ["subject", "mask"], "label")
    gains = psnr[["BART (oracle)", "Pre-trained", "Auto"]].sub(psnr["BART (oracle)"], axis=0)
    assert quoted_line("README.md", "| [Mean gain in six cases]") == [f"{gain:+.2f}" for gain in gains.mean()]
    assert quoted_line("README.md", "| Cases that are behind")[1:] == [str(count) for count in (gains < 0).sum()[1:]]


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
    out = " ".join(out.split())
    assert "AdaptNet gains 3 dB or more over the frozen model on noisy brain MRI: inconclusive" in out
    details = rf"{re.escape(label)} against Pre-trained on sample: \S+ \(\S+ to \S+\) dB, over \d images of \d subjects"
    assert re.search(details, out)
    assert "With redrawn measurements: inconclusive" in out
    page = Page(tmp_path / "runs/report.html")
    assert not {"script", "i", "b", "link"} & set(page.tags)
    assert all(link.startswith(("#", "data:image/png;")) for link in page.links)
    assert page.tags.count("img") == 5  # the claims, averaged, curves, and a panel for each protocol
    for text in (label, "<i>mine</i>", "Worst image", "below the full budget", "a stand-in for ADNI", "SHA-256"):
        assert text in page.text
    with (tmp_path / "runs/evidence.csv").open(encoding="utf-8") as file:
        assert {line["subject"] for line in csv.DictReader(file)} == {f"'{label}"}
    shutil.rmtree(tmp_path / "runs/<b>/images")
    assert cli("report", "runs/<b>")[0] == 0
    assert Page(tmp_path / "runs/<b>/report.html").tags.count("img") == 3
    assert (tmp_path / "runs/claims.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a: {text: t, suites: s, subject: {metod: x}, rivals: {method: y}}", "no such column"),
        ("a: {text: t, suites: s, subject: {options: x}, rivals: {method: y}}", "options"),
        ("a: {text: t, suites: s, subject: {method: x}}", "rivals is missing"),
        ("a: {text: t, suites: s, subject: {step: 20}, rivals: {method: y}}", "run a column with that many steps"),
        ("text: t", "each claim's name"),
    ],
)
def test_a_faulty_claim_is_refused_with_its_cause(tiny, cli, tmp_path, text, said):
    (tmp_path / "claims.yaml").write_text(text)
    tiny(samples=1, methods=["zero_filled"])
    status, _, error = cli("report", "run", "--claims", "claims.yaml")
    assert (status, said in error) == (2, True)
