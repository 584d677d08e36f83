"""Further metrics, fastMRI's convention, deviations and paired tests."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from skimage.metrics import structural_similarity

from bench import UsageError
from bench.metrics import scores
from bench.reporting.cells import DASH
from bench.reporting.paired_tests import holm
from bench.reporting.rows import RunFolder
from bench.reporting.table import build_tables


@pytest.fixture
def run_of(tiny, tmp_path):
    """``run_of(method=[columns of each image's row], ...)``: the rows and the record of such a run."""
    first = tiny(samples=1, steps=1).set_index("method", drop=False)

    def make(**methods):
        rows = [
            first.loc[[name]].assign(**{"sample": f"image {index}"} | columns)
            for name, images in methods.items()
            for index, columns in enumerate(images)
        ]
        return pd.concat(rows, ignore_index=True), RunFolder(tmp_path / "run").record()

    return make


def printed(table):
    return [[figure.text + "*" * figure.rank for figure in value.figures] for value in table.rows[0][1]]


def slices(name, truth, image):
    """The rows of a volume, as the runner scores them: each slice at peak 1."""
    return [
        {"sample": f"{name}#{index}", **scores(x / t.max(), t / t.max(), truth.max() / t.max())}
        for index, (t, x) in enumerate(zip(truth, image, strict=True))
    ]


BRIGHT_AND_DIM = np.array([2.0, 0.2])[:, None, None] * np.ones((2, 8, 8))
OFF = BRIGHT_AND_DIM + np.array([0.02, -0.14])[:, None, None]  # the first is above the peak, and is not clipped


def test_fastmris_figures_by_hand(run_of):
    run = run_of(pretrained=slices("a.h5", BRIGHT_AND_DIM, OFF))
    (table,) = build_tables(*run, convention="fastmri", metrics=["psnr", "ssim", "nmse"])
    cell = table.means.iloc[0]
    assert cell.psnr == pytest.approx(10 * np.log10(2**2 / ((0.02**2 + 0.14**2) / 2)))
    assert cell.nmse == pytest.approx((0.02**2 + 0.14**2) / (2**2 + 0.2**2))
    flat = [(2 * a * b + 0.02**2) / (a**2 + b**2 + 0.02**2) for a, b in [(2, 2.02), (0.2, 0.06)]]
    assert cell.ssim == pytest.approx(np.mean(flat))
    assert "1 test volume (2 slices)" in table.caption
    assert "as by fastMRI" in table.caption
    assert "fastMRI" not in build_tables(*run)[0].caption


def test_volumes_weigh_alike_in_every_part_of_a_fastmri_table(run_of):
    rng = np.random.default_rng(0)
    truths = {name: rng.random((count, 9, 9)) * rng.random((count, 1, 1)) for name, count in [("a", 1), ("b", 4)]}
    images = {name: truth + rng.normal(0, 0.05, truth.shape) for name, truth in truths.items()}
    run = run_of(pretrained=[row for name in truths for row in slices(name, truths[name], images[name])])
    (table,) = build_tables(*run, convention="fastmri")
    psnr = [20 * np.log10(t.max() / np.sqrt(np.mean((images[name] - t) ** 2))) for name, t in truths.items()]
    ssim = [
        np.mean([structural_similarity(*pair, data_range=t.max()) for pair in zip(t, images[name], strict=True)])
        for name, t in truths.items()
    ]
    assert table.means[["psnr", "ssim"]].iloc[0].tolist() == pytest.approx([np.mean(psnr), np.mean(ssim)])
    assert table.intervals.means[["psnr", "resampled"]].iloc[0].tolist() == [pytest.approx(np.mean(psnr)), "2 volumes"]


def test_a_volume_that_lacks_a_slice_has_no_figures(run_of):
    whole = slices("a.h5", BRIGHT_AND_DIM, OFF)
    failed = [whole[0], whole[1] | {"status": "failed"}]
    (table,) = build_tables(*run_of(zero_filled=whole[:1], pretrained=whole, bias_tuning=failed), convention="fastmri")
    assert [cell[0] for cell in printed(table)] == [DASH, "26.02", "failed"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"convention": "fastmri"}, "for runs on measured k-space"),
        ({"convention": "fastmri", "metrics": ["hfen"]}, "has only the metrics psnr, ssim, nmse"),
        ({"against": "Nobody"}, "Nobody"),
    ],
)
def test_conventions_are_never_mixed_and_bad_options_are_named(run_of, options, cause):
    with pytest.raises(UsageError, match=cause):
        build_tables(*run_of(pretrained=[{}]), **options)


def test_deviations_and_metrics_where_lower_is_better(run_of):
    rows, record = run_of(
        zero_filled=[{"psnr": 20, "nmse": 0.3}, {"psnr": 20, "nmse": np.nan}],
        pretrained=[{"psnr": 30, "nmse": 0.02}, {"psnr": 34, "nmse": 0.04}],
        bias_tuning=[{"psnr": 31, "nmse": 0.01}, {"psnr": 32, "nmse": 0.01}],
    )
    rows = pd.concat([rows, rows.assign(seed=1)], ignore_index=True)  # seeds are no further images
    (table,) = build_tables(rows, record, sd=True, metrics=["psnr", "nmse"])
    assert printed(table) == [
        ["20.00 ± 0.00", DASH],
        ["32.00 ± 2.83*", ".0300 ± .0141"],
        ["31.50 ± 0.71**", ".0100 ± .0000*"],
    ]
    assert "Mean ± standard deviation of PSNR (dB)/NMSE" in table.caption


def test_holm_by_hand():
    adjusted = holm(pd.Series([0.01, 0.04, np.nan, 0.03, 0.005, 0.9]))
    np.testing.assert_allclose(adjusted, [0.04, 0.09, np.nan, 0.09, 0.025, 0.9])


@pytest.mark.parametrize("subjects", [1, 6])
def test_the_paired_test_is_scipys_over_independent_units(run_of, subjects):
    rng = np.random.default_rng(0)
    frozen = rng.normal(30, 5, 12)
    values = {"pretrained": frozen, "bias_tuning": frozen + rng.normal(0.5, 0.3, 12), "zero_filled": frozen[::-1] - 1}
    methods = {
        name: [{"psnr": value, "subject": str(index % subjects)} for index, value in enumerate(psnrs)]
        for name, psnrs in values.items()
    }
    rows, record = run_of(**methods)
    _, tests = build_tables(rows.sample(frac=1, random_state=0), record, tests=True, metrics=["psnr"])
    units = {name: psnrs if subjects == 1 else psnrs.reshape(2, 6).mean(0) for name, psnrs in values.items()}
    low, high = (stats.ttest_rel(units[name], units["pretrained"]).pvalue for name in ("bias_tuning", "zero_filled"))
    found = tests.means.set_index("label").loc[["Bias tuning", "Zero-filled"]]
    assert found.p_holm.tolist() == pytest.approx([2 * low, high])
    assert set(found.over) == {"12 images" if subjects == 1 else "6 subjects"}


def test_the_command_writes_them_and_latex_takes_them(tiny, cli, tmp_path, compile_latex):
    tiny(steps=1)
    assert cli("tables", "run", "--sd", "--against", "Zero-filled", "--metrics", "psnr", "hfen")[0] == 0
    page = compile_latex(tmp_path / "run/tables/document.tex")
    assert all(text in page for text in ("±", "HFEN", "minus Zero"))


def test_captions_say_what_became_of_kspace(run_of):
    rows, record = run_of(pretrained=[{}])
    record["datasets"]["sample"]["magnitudes"] = True
    assert "magnitudes taken from its k-space" in build_tables(rows, record)[0].caption
    assert "undersampled afterwards" in build_tables(rows.assign(noise_model="measured"), record)[0].caption
