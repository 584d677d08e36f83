"""What a user sees, made from stored rows: the terminal, the captions and the notes."""

import os
import re
import shutil
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

import bench
from bench import progress
from bench.locations import PACKAGE
from bench.reporting.captions import sizes_in_words, steps_in_words
from bench.reporting.cells import DASH
from bench.reporting.rows import RunFolder
from bench.reporting.shared import SharedRun
from bench.reporting.table import build_tables
from bench.reporting.terminal import print_tables
from bench.reporting.write import markdown_table

LABELS = [
    "Zero-filled",
    "Pre-trained",
    "DDSSL",
    "MetaCS",
    "Bias tuning",
    "AdaptNet (paper)",
    "AdaptNet (tuned)",
    "Auto",
]
FIGURE = r"\b\d\d\.\d\d\b"


@pytest.fixture(scope="module")
def token_run(tmp_path_factory, small_backbone):
    folder = SharedRun(tmp_path_factory.mktemp("run"))
    keys = {"size": [24, 20], "steps": 1, "backbones": [small_backbone], "figures": [], "device": "cpu"}
    methods = ["zero_filled", "pretrained", "bias_tuning"]
    bench.run("mri_noisy", scale="quick", out=folder.path, quiet=True, methods=methods, **keys)
    return folder


@pytest.fixture
def run(token_run):
    """Rows in the shape of the quick Table 1, and their record. A method's PSNR is 20 plus its place in `LABELS`."""
    rows = token_run.rows()
    sources = ["zero_filled", "pretrained", *["bias_tuning"] * 6]
    columns = [
        rows[rows.method == method].assign(label=label, psnr=20.0 + index, ssim=0.5 + index / 100)
        for index, (label, method) in enumerate(zip(LABELS, sources, strict=True))
    ]
    return pd.concat(columns, ignore_index=True), token_run.record()


@pytest.fixture
def printed(capsys, monkeypatch):
    def show(tables, width, **options):
        monkeypatch.setenv("COLUMNS", str(width))
        print_tables(tables, **options)
        return capsys.readouterr().out

    return show


def prose(text):
    return " ".join(text.split())


@pytest.mark.parametrize(("width", "has_ssim"), [(80, False), (120, True)])
def test_a_table_fits_the_screen_and_says_how_to_read_it(run, printed, width, has_ssim):
    out = printed(build_tables(*run), width)
    lines = out.splitlines()
    assert len(lines) <= 25
    assert max(map(len, lines)) <= width
    for index, label in enumerate(LABELS):
        (line,) = (line for line in lines if re.match(rf"{re.escape(label)}‡? +\d", line))
        assert re.findall(FIGURE + r"\*?", line) == [f"{20 + index}.00" + ("*" if label == "Auto" else "")] * 6
    assert (".570" in out, "SSIM did not fit" in prose(out)) == (has_ssim, not has_ssim)
    assert out.count("‡") == 6 + 1  # each name, and the legend
    for words in ("Higher is better", "* marks the best", "no evidence", "results/reference/mri_noisy/tables/"):
        assert words in prose(out)
    assert "Interval" not in out


def test_a_narrow_screen_loses_no_figure_and_no_metric_that_was_asked_for(run, printed):
    out = printed(build_tables(*run, metrics=["psnr", "nmse"]), 50)
    assert max(map(len, out.splitlines())) <= 50
    assert (len(re.findall(FIGURE, out)), len(re.findall(r" \.\d{4}", out))) == (48, 48)
    assert "for NMSE lower" in prose(out)


def test_a_run_names_the_tables_that_do_not_fit(run, printed):
    rows, record = run
    record["config"]["tables"] = {"first": {}, "second": {}}
    tables = build_tables(rows, record)
    assert "also prints second." in printed(tables, 100, screenful=True)
    assert len(re.findall(FIGURE, printed(tables, 100))) == 2 * 48


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminals")
def test_a_real_terminal_gets_bold_at_its_own_width(run, token_run, tmp_path):
    import termios

    rows, record = run
    RunFolder(tmp_path).write(rows, token_run.curves(), record)
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (30, 100))
    environment = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
    command = [sys.executable, "-m", "bench", "tables", tmp_path]
    with subprocess.Popen(
        command, stdin=terminal, stdout=terminal, cwd=PACKAGE.parent, env=environment | {"TERM": "xterm"}
    ):
        os.close(terminal)
        out = b""
        while b"reproduce" not in out:
            out += os.read(screen, 4096)
    os.close(screen)
    assert re.findall(rb"\x1b\[1m(.*?)\x1b", out) == [b"27.00", b".570"] * 6
    assert re.findall(rb"\x1b\[4m(.*?)\x1b", out) == [b"26.00", b".560"] * 6
    assert b"*" not in out


def test_a_partial_table_shows_what_it_has_and_names_what_it_lacks(run, printed):
    rows, record = run
    is_done = (rows["mask"] == "gaussian") & (rows.ratio > 0.22) & (rows.label != "MetaCS")
    is_done &= (rows.ratio > 0.3) | (rows.label != "Auto")
    (table,) = build_tables(rows.assign(status=np.where(is_done, "ok", "not run")), record)
    assert [stub for stub, _ in table.rows] == [("Gaussian", "1/3"), ("Gaussian", "1/4")]
    assert markdown_table(table).count(DASH) == 3
    assert table.means.status.value_counts().to_dict() == {"not measured": 35, "ok": 13}
    out = prose(printed([table], 100))
    assert (out.count(DASH), len(re.findall(FIGURE, out))) == (1, 13)
    for words in ("13 of 48 cells", "none yet for MetaCS.", "Gaussian 1/5, Radial 1/3, Radial 1/4 and Radial 1/5."):
        assert words in out
    out = prose(printed(build_tables(rows.assign(status="not run"), record), 100))
    assert ("None of the 48 cells" in out, DASH in out, "no adaptation steps" in out) == (True, False, False)


def test_a_quick_run_with_real_data_and_full_steps_is_not_called_a_token(run):
    rows, record = run
    (table,) = build_tables(rows.assign(dataset="knee", steps=rows.full_budget), record)
    assert not table.notes
    assert not re.search("brain|noisy", table.caption, re.IGNORECASE)
    assert "2 test images of knee at 24x20; 200 steps; complex noise of 0.1" in table.caption
    assert len(table.caption) < 200


def test_a_caption_gives_the_range_of_images_behind_its_cells(run):
    rows, record = run
    fewer = rows[(rows["mask"] == "gaussian") | (rows["sample"] == rows["sample"][0])]
    assert "over 1 to 2 test images" in build_tables(fewer, record)[0].caption


@pytest.mark.parametrize(
    ("pairs", "words"),
    [
        ([("A", 0)], "no adaptation steps"),
        ([("A", 0), ("B", 20), ("C", 20)], "20 steps"),
        ([("A", 200), ("B", 20), ("C", 20)], "20 steps (A: 200)"),
        ([("A", 200), ("A", 100), ("B", 200)], "100 to 200 steps"),
        ([("A", 200), ("B", 50), ("C", 20)], "20 to 200 steps"),
    ],
)
def test_steps_in_words(pairs, words):
    assert steps_in_words(pairs) == words


def test_many_sizes_are_a_range():
    assert sizes_in_words(["320x320", "96x80", "128x128", "96x80"]) == "3 sizes from 96x80 to 320x320"


def test_a_run_on_quarters_says_so_and_its_figures_have_no_type_3_font(tiny, tmp_path, capsys):
    tiny(quarter=True, size=[48, 40], samples=1, steps=1, figures=["curves", "panel"], quiet=False)
    headline, rest = capsys.readouterr().out.split("\n", 1)
    assert all("cut to the top left quarter, at 24x20" in text for text in (headline, prose(rest)))
    if not shutil.which("pdffonts") and not os.environ.get("CI"):
        pytest.skip("pdffonts is not installed")
    for name in ("curves", "panel1"):
        fonts = subprocess.check_output(["pdffonts", tmp_path / f"run/figures/{name}.pdf"], text=True)
        assert ("TrueType" in fonts, "Type 3" in fonts) == (True, False)


def test_a_log_names_the_job_that_takes_the_time(monkeypatch, capsys):
    monkeypatch.setattr(progress, "FIRST_PAUSE", 0.2)
    logged, give_up = "", time.monotonic() + 30
    with progress.progress(10) as update:
        update(0, "the quick job")
        update(1, "the slow job")
        while "slow" not in logged and time.monotonic() < give_up:
            time.sleep(0.05)
            logged += capsys.readouterr().err
    assert re.search(r"10%, \S+ left: the slow job", logged)
