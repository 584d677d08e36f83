"""Scans with the flaws of real ones come out as well as a clean scan, under the default backbone."""

import numpy as np
import pytest

SIZE = (80, 72)


@pytest.fixture(scope="module")
def coil_images(mr):
    return mr.head(SIZE, 8) + mr.noise((8, *SIZE))


@pytest.fixture
def frozen(run, mr):
    """``frozen(k)``: the image from a third of the columns of a full scan, and 20 in the centre."""
    return lambda k, **keys: run(k * mr.lines(k.shape[-1], 3, 20), axes="chw", method="pretrained", **keys)[0]


@pytest.fixture
def score(frozen, mr):
    return lambda k, **keys: mr.psnr(frozen(k, **keys), mr.rss(k))


def test_flaws_that_lose_no_information_cost_nothing(mr, coil_images, frozen):
    k = mr.fft(coil_images)
    clean = frozen(k)
    assert clean.min() >= 0
    assert mr.psnr(clean, mr.rss(k)) > mr.psnr(mr.rss(k * mr.lines(72, 3, 20)), mr.rss(k)) + 6
    flawed = {
        "echo off centre": frozen(np.roll(k, 8, 1)),
        "empty coils": frozen(np.concatenate([k, 0 * k])),
        "one fftshift": frozen(np.fft.fftshift(np.fft.fft2(coil_images, norm="ortho"), (1, 2))),
        "tiny units": frozen((1e-25 * k).astype(np.complex64)) * 1e25,
    }
    for flaw, image in flawed.items():
        assert mr.psnr(image, mr.rss(k)) == pytest.approx(mr.psnr(clean, mr.rss(k)), abs=0.3), flaw


def test_a_partial_echo_is_calibrated_about_its_peak(mr, coil_images, score):
    k = mr.fft(coil_images)
    assert score(k[:, 20:]) > score(k) - 2


def test_anatomy_that_folds_over_gets_a_second_set_of_maps(mr, coil_images, score):
    folded = coil_images[..., 14:58].copy()
    folded[..., -14:] += coil_images[..., :14]
    folded[..., :14] += coil_images[..., 58:]
    assert score(mr.fft(folded)) > score(mr.fft(folded), sets=1) + 2


def test_a_vein_whose_phase_turns_quickly_stays_bright(mr, coil_images, frozen):
    vein = np.s_[30:33, 35:38]
    with_flow = coil_images.copy()
    with_flow[:, *vein] *= -1
    truth = np.linalg.norm(with_flow, axis=0)
    assert frozen(mr.fft(with_flow))[vein].mean() == pytest.approx(truth[vein].mean(), rel=0.1)


def test_without_its_samples_kept_a_noisy_scan_is_denoised(run, mr, capsys):
    clean = mr.head(SIZE, 8)
    k, truth = mr.fft(clean) + mr.noise(clean.shape, 0.05), np.linalg.norm(clean, axis=0)
    keys = {"axes": "chw", "method": "pretrained", "quiet": False}
    kept, replaced = (run(k, keep_samples=keep, **keys)[0] for keep in (True, False))
    assert capsys.readouterr().out.count("fully sampled, so no method changes it") == 1
    np.testing.assert_allclose(kept, mr.rss(k), atol=1e-4)
    assert mr.psnr(replaced, truth) > mr.psnr(kept, truth) + 6
