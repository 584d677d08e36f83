import numpy as np
import pytest
from scipy.signal import convolve2d
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from bench.metrics import hfen, nmse, psnr, scores, ssim


@pytest.mark.parametrize("peak", [1, 0.1])
def test_the_peak_is_one_whatever_the_slice_holds(peak):
    truth = np.full((8, 8), peak)
    assert psnr(truth - 0.01, truth) == pytest.approx(40)


def test_agreement_with_scikit_image_after_clipping(images):
    truth = images((64, 64), 1)[0, 0].numpy()
    noisy = truth + np.random.default_rng(0).normal(0, 0.2, truth.shape).astype(np.float32)
    assert psnr(noisy, truth) == pytest.approx(peak_signal_noise_ratio(truth, noisy.clip(0, 1), data_range=1), abs=1e-4)
    assert ssim(noisy, truth) == pytest.approx(structural_similarity(truth, noisy.clip(0, 1), data_range=1), abs=1e-4)


def test_nmse_by_hand():
    truth, image = np.array([[1, 0.5], [0.5, 0]]), np.array([[1.7, 0.2], [0.5, 0.3]])
    assert nmse(image, truth) == pytest.approx((0 + 0.09 + 0 + 0.09) / 1.5)


def test_hfen_follows_its_formula_and_ignores_an_offset(images):
    truth = 0.2 + 0.6 * images((48, 40), 1)[0, 0].numpy()
    noisy = truth + np.random.default_rng(0).normal(0, 0.02, truth.shape)
    squared = np.arange(-7, 8) ** 2 + np.arange(-7, 8)[:, None] ** 2
    kernel = (squared - 2 * 1.5**2) * np.exp(-squared / (2 * 1.5**2))
    error, detail = (np.linalg.norm(convolve2d(v, kernel, "same", "symm")) for v in (noisy - truth, truth))
    assert hfen(noisy, truth) == pytest.approx(error / detail, rel=1e-4)
    assert hfen(truth + 0.1, truth) < 1e-3


def test_the_score_inside_the_body_leaves_out_the_air_and_does_not_clip():
    truth = np.pad(np.ones((20, 20)), 14)
    image = truth + 0.1
    image[:4] = 0.9
    assert scores(image, truth, 1)["body_psnr"] == pytest.approx(20)
    assert list(scores(image, truth)) == ["psnr", "ssim", "nmse", "hfen"]
