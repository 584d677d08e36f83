import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from bench.metrics import psnr, ssim


@pytest.mark.parametrize("peak", [1, 0.1])
def test_the_peak_is_one_whatever_the_slice_holds(peak):
    truth = np.full((8, 8), peak)
    assert psnr(truth - 0.01, truth) == pytest.approx(40)


def test_agreement_with_scikit_image_after_clipping(images):
    truth = images((64, 64), 1)[0, 0].numpy()
    noisy = truth + np.random.default_rng(0).normal(0, 0.2, truth.shape).astype(np.float32)
    assert psnr(noisy, truth) == pytest.approx(peak_signal_noise_ratio(truth, noisy.clip(0, 1), data_range=1), abs=1e-4)
    assert ssim(noisy, truth) == pytest.approx(structural_similarity(truth, noisy.clip(0, 1), data_range=1), abs=1e-4)
