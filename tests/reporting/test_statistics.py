import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bench.reporting.rows import RunFolder
from bench.reporting.statistics import estimate
from bench.reporting.table import build_tables

EFFECT, EXPERIMENTS = 0.3, 2000


def experiments(values, subjects=None):
    """`estimate` of each line of (experiments, images) values."""
    count, images = values.shape
    rows = pd.DataFrame({"experiment": np.repeat(range(count), images), "sample": np.tile(range(images), count)})
    rows["subject"] = 0 if subjects is None else np.tile(subjects, count)
    return estimate(rows, pd.Series(values.ravel()), ["experiment"])


def coverage(found):
    return ((found.low <= EFFECT) & (found.high >= EFFECT)).mean()


@pytest.mark.parametrize("images", [3, 4, 8, 21, 60])
def test_intervals_cover_a_known_effect_95_times_in_100(images):
    values = np.random.default_rng(images).normal(EFFECT, 0.5, (EXPERIMENTS, images))
    assert coverage(experiments(values)) == pytest.approx(0.95, abs=0.02)


def test_they_nearly_do_for_skewed_gains():
    values = np.random.default_rng(0).gamma(3, EFFECT / 3, (EXPERIMENTS, 21))
    assert coverage(experiments(values)) == pytest.approx(0.95, abs=0.025)


def test_slices_of_one_subject_are_resampled_together():
    rng, subjects = np.random.default_rng(0), np.repeat(range(6), [4, 5, 6, 5, 4, 6])
    values = EFFECT + rng.normal(0, 0.5, (EXPERIMENTS, 6))[:, subjects] + rng.normal(0, 0.1, (EXPERIMENTS, 30))
    found = experiments(values, subjects)
    assert coverage(found) == pytest.approx(0.95, abs=0.02)
    assert coverage(experiments(values)) < 0.75
    np.testing.assert_allclose(found["mean"], values.mean(1))
    assert found.resampled[0] == "6 subjects"
    assert experiments(values[:1], subjects % 4).resampled[0] == "30 images"


def test_an_interval_is_students_for_normal_values_and_ignores_their_order():
    values = np.random.default_rng(0).normal(30, 2, (1, 21))
    found = experiments(values)
    student = stats.ttest_1samp(values[0], 0).confidence_interval()
    np.testing.assert_allclose(found[["low", "high"]].iloc[0], student, atol=0.1)
    rows = pd.DataFrame({"cell": 0, "sample": range(21), "subject": 0})
    backward = estimate(rows[::-1], pd.Series(values[0])[::-1], ["cell"])
    assert (backward.low[0], backward.high[0]) == pytest.approx((found.low[0], found.high[0]), abs=1e-12)


@pytest.fixture
def rows_with(tiny, tmp_path):
    """``rows_with(pretrained=[...], ...)``: rows with these PSNRs, an image each, and their record."""
    first = tiny(samples=1, steps=1).set_index("method", drop=False)

    def make(**psnrs):
        rows = [
            first.loc[[name]].assign(sample=f"image {index}", psnr=float(value))
            for name, values in psnrs.items()
            for index, value in enumerate(values)
        ]
        return pd.concat(rows, ignore_index=True), RunFolder(tmp_path / "run").record()

    return make


def test_gains_are_paired_and_the_worst_image_is_shown(rows_with):
    frozen, gains = np.array([20, 25, 30, 35, 40, 45]), np.array([0.5, 0.6, -0.1, 0.7, 0.4, 0.9])
    rows, record = rows_with(pretrained=frozen, bias_tuning=frozen + gains)
    (table,) = build_tables(rows.sample(frac=1, random_state=0), record)
    cell = table.intervals.means.set_index("label").loc["Bias tuning"]
    assert (cell.psnr, cell.gain, cell.worst_gain) == pytest.approx((33, 0.5, -0.1))
    assert 0 < cell.gain_low < 0.25 < 0.7 < cell.gain_high < 1
    assert cell.psnr_high - cell.psnr_low > 15
    assert (cell.resampled, cell.below_budget) == ("6 images", True)


def test_seeds_do_not_pass_for_more_images(rows_with):
    rows, record = rows_with(pretrained=[20, 24, 31])
    once, thrice = (
        build_tables(pd.concat([rows.assign(seed=s) for s in range(n)], ignore_index=True), record)[0] for n in (1, 3)
    )
    pd.testing.assert_frame_equal(once.intervals.means, thrice.intervals.means)


def test_no_gain_is_shown_over_the_images_that_happen_to_have_a_control(rows_with):
    (table,) = build_tables(*rows_with(pretrained=[20, 21], bias_tuning=[21, 22, 5]))
    assert table.intervals.means.gain.isna().tolist() == [False, True]


def test_ties_are_marked_on_request(rows_with):
    best = np.array([20, 25, 30, 35, 40.0])
    run = rows_with(
        zero_filled=best - [0.2, 0.3, 0.2, 0.25, 0.3], pretrained=best, bias_tuning=best - [2, -1, 1, -1, 1]
    )
    marks = [["≈" in value.mark for value in build_tables(*run, ties=ties)[0].rows[0][1]] for ties in (False, True)]
    assert marks == [[False] * 3, [False, False, True]]
