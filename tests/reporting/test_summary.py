import numpy as np
import pandas as pd
import pytest

from bench.reporting.figures import cost_figure
from bench.reporting.rows import RunFolder
from bench.reporting.summary import overall
from bench.reporting.table import build_tables

SUITE = """
samples: 3
parts: {low: {noise: 0.02}, high: {noise: 0.2}}
tables: {t: {summary: true, matched: Matched}}
"""
GAINS = {"Flips": [0.1, 0.1], "Matched": [4, 0], "Bias tuning": [1, -0.5]}


@pytest.fixture
def run(tiny, tmp_path, small_backbone):
    """Real rows, given known gains. The control with flips comes first, and must not pass for the frozen model."""
    (suite := tmp_path / "shifts.yaml").write_text(SUITE)
    (other := tmp_path / "other.safetensors").write_bytes(small_backbone.read_bytes())
    flips = {"name": "pretrained", "label": "Flips", "options": {"flips": True}}
    matched = {"name": "pretrained", "label": "Matched", "weights": str(other)}
    tiny(suite=suite, methods=[flips, "pretrained", matched, "bias_tuning"])
    folder = RunFolder(tmp_path / "run")
    rows = folder.rows()
    image = rows.groupby("sample").ngroup()
    gain = [GAINS.get(row.label, [0, 0])[row.part == "high"] for row in rows.itertuples()]
    rows["psnr"] = 20 + image + gain + 0.01 * (image - 1) * (rows.label != "Pre-trained")
    return rows, folder.record()


def test_gains_and_the_share_of_the_gap(run):
    main, gains, gap = build_tables(*run)
    numbers = gains.means.set_index("label")
    assert numbers.index.tolist() == list(GAINS)
    np.testing.assert_allclose(numbers[["gain_in_low", "gain_in_high"]], list(GAINS.values()), atol=1e-9)
    np.testing.assert_allclose(numbers.loc["Bias tuning", ["gain", "worst_gain"]].astype(float), [0.25, -0.51])
    assert [value.figures[0].text for value in dict(gap.rows)["Bias tuning",]] == ["25%", "\N{EN DASH}"]
    low = dict(zip((column[-1].rstrip("‡") for column in main.columns), main.rows[0][1], strict=True))
    assert (low["Matched"].figures[0].rank, low["Bias tuning"].figures[0].rank) == (0, 1)


@pytest.mark.parametrize("missing", ["failed", "absent"])
def test_a_method_that_lacks_a_part_has_no_mean(run, missing):
    rows, record = run
    lacking = (rows.label == "Bias tuning") & (rows.part == "high")
    failed = rows.assign(status=rows.status.mask(lacking, "failed"), psnr=rows.psnr.mask(lacking))
    rows = failed if missing == "failed" else rows[~lacking]
    numbers = build_tables(rows, record)[1].means.set_index("label")
    assert numbers.gain.isna().tolist() == [False, False, True]
    drawn = [line.get_ydata()[0] for line in cost_figure(rows).axes[0].lines[1:]]
    assert drawn == pytest.approx([0.1, 2])


def test_one_part_and_one_figure_may_be_named_bare(tiny, tmp_path):
    (suite := tmp_path / "shifts.yaml").write_text(SUITE)
    assert set(tiny(suite=suite, only="low", figures="cost").part) == {"low"}
    assert (tmp_path / "run/figures/cost.png").exists()


def test_the_mean_over_parts_weighs_them_alike_and_its_interval_covers():
    """Two parts share 8 images, which have an effect of their own; a third has 20 others."""
    rng, count = np.random.default_rng(0), 600
    scans = pd.DataFrame(
        [(part, "a", f"a{i}") for part in "pq" for i in range(8)] + [("r", "b", f"b{i}") for i in range(20)],
        columns=["part", "dataset", "sample"],
    )
    rows = pd.DataFrame({"label": range(count)}).merge(scans, "cross")
    own = rng.normal(0, 0.5, (count, 28))[rows.label, rows.groupby("sample").ngroup()]
    rows["gain"] = rows.part.map({"p": 0, "q": 1, "r": 5}) + own + rng.normal(0, 0.1, len(rows))
    rows = rows.assign(subject="s", seconds=1, steps=0, full_budget=0, short_training=False)
    found = overall(rows.assign(weights="b", backbone="b"))
    assert ((found.gain_low <= 2) & (found.gain_high >= 2)).mean() == pytest.approx(0.95, abs=0.03)
