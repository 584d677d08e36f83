"""The noise of measured k-space, against the noise that a simulation put in."""

import numpy as np
import pytest
import torch

import bench
from bench.data.datasets import open_dataset
from bench.metrics import body_of
from bench.physics.coil_noise import noise_of
from bench.physics.unexplained import unexplained_level
from bench.training.simulation import NOISE_ERROR

MASKS = [("lines_4", 1), ("points_6", 1), ("equispaced", 0.125)]


@pytest.mark.parametrize("coils", [4, 15, 32])
@pytest.mark.parametrize(("kind", "ratio"), MASKS)
def test_the_level_is_found_under_a_signal_that_reaches_the_edge(
    clean_kspace, noise_like, colouring_of, coils, kind, ratio
):
    k = clean_kspace(coils, (127, 129))
    level = 0.5 * float(k[:, :12].abs().square().mean().sqrt())
    noisy = k + noise_like(k, level, colouring_of(coils))
    found = noise_of([noisy * bench.make_mask(kind, k.shape[1:], ratio)]).level
    assert found == pytest.approx(level, rel=NOISE_ERROR)  # the error that the backbone is trained to bear


@pytest.mark.parametrize("coils", [4, 15])
def test_the_covariance_comes_from_the_samples_or_from_a_noise_scan(clean_kspace, noise_like, colouring_of, coils):
    k, colouring = clean_kspace(coils), colouring_of(coils)
    true = colouring @ colouring.mH
    sampled = (k + noise_like(k, 0.005, colouring)) * bench.make_mask("lines_4", k.shape[1:])
    scan = noise_like(torch.empty(coils, 20000), 7, colouring)
    assert (torch.eye(coils) - true).norm() > 0.45 * true.norm()
    assert (noise_of([sampled]).shape - true).norm() < 0.15 * true.norm()
    assert (noise_of([sampled], scan).shape - true).norm() < 0.04 * true.norm()


def test_a_coil_that_copies_another_is_not_taken_for_silence(clean_kspace, noise_like):
    k = clean_kspace(4)
    noisy = (k + noise_like(k, 0.01)) * bench.make_mask("lines_4", k.shape[1:])
    assert noise_of([torch.cat([noisy, noisy])]).level == pytest.approx(0.01, rel=0.1)


def test_nothing_is_unexplained_without_a_centre_or_in_a_lone_coil_that_the_body_fills(noise_like):
    k = noise_like(torch.empty(4, 64, 64), 1)
    assert unexplained_level(k * (torch.arange(64) % 2), 1) is None
    assert unexplained_level(k[:1], 1) is None


@pytest.mark.data
@pytest.mark.parametrize("kind", ["lines_4", "points_6"])
@pytest.mark.parametrize("subject", ["full", "mprage"])
def test_on_real_scans_the_level_is_that_of_the_background(subject, kind):
    dataset = open_dataset("builtin:raw")
    (sample,) = (sample for sample in dataset.samples("validation") if sample.subject == subject)
    k, image = dataset.kspace(sample), dataset.image(sample)
    background = np.sqrt(np.median(image[~body_of(image)] ** 2) / (2 * len(k)))
    level = noise_of([torch.from_numpy(k) * bench.make_mask(kind, k.shape[1:])]).level
    assert level == pytest.approx(background, rel=0.15)
