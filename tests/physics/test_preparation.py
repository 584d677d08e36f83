"""From a scanner's k-space to a problem and back, on simulated scans whose image is known."""

import numpy as np
import pytest
import torch

import bench
from bench.physics.linear import conjugate_gradients
from bench.physics.preparation import prepare


def root_sum_of_squares(k):
    return np.linalg.norm(np.fft.fftshift(np.fft.ifft2(np.asarray(k), norm="ortho"), (1, 2)), axis=0)


def halved(k, central=16):
    """Every second column, and the centre."""
    from_centre = torch.arange(k.shape[2]) - k.shape[2] // 2
    return k * ((from_centre % 2 == 0) | (from_centre.abs() <= central // 2))


def least_squares(problem):
    physics = problem.physics
    return conjugate_gradients(lambda v: physics.normal(v) + 1e-3 * v, physics.A_adjoint(problem.y), 15)


def error_of(image, k):
    """Against the full scan, as a share of its norm."""
    truth = root_sum_of_squares(k)
    return np.linalg.norm(np.asarray(image) - truth) / np.linalg.norm(truth)


def solved(sampled, **options):
    problem = prepare([sampled], **options).of_slice(sampled)
    return problem.magnitude(least_squares(problem))


@pytest.fixture
def scan(clean_kspace, noise_like):
    k = clean_kspace(8)
    return k + noise_like(k, 0.002)


@pytest.mark.parametrize(
    ("coils", "size", "central"), [(4, (64, 64), 16), (15, (97, 75), 16), (32, (65, 83), 16), (16, (128, 93), 8)]
)
def test_any_coils_and_size_unfold(clean_kspace, noise_like, colouring_of, coils, size, central):
    k = clean_kspace(coils, size)
    k = k + noise_like(k, 0.001, colouring_of(coils))
    sampled = halved(k, central)
    assert error_of(solved(sampled), k) < error_of(root_sum_of_squares(sampled), k) / 3


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_answer_is_in_the_scanners_units(scan, unit):
    torch.testing.assert_close(solved(halved(scan) * unit) / unit, solved(halved(scan)), atol=2e-3, rtol=0)


def test_a_full_scan_comes_back_exactly_whatever_the_answer(scan):
    problem = prepare([scan], coils=3).of_slice(scan)
    assert error_of(problem.magnitude(torch.ones(2, *scan.shape[1:])), scan) < 1e-5


def test_the_virtual_coils_hold_the_signal_and_white_noise_of_the_told_level(clean_kspace, noise_like, colouring_of):
    k, colouring = clean_kspace(16), colouring_of(16)
    found = prepare([halved(k + noise_like(k, 0.004, colouring), 24)])
    forward, back = found.virtual.forward.to(k), found.virtual.back.to(k)
    assert found.coils == 8
    assert (back @ forward @ k.flatten(1) - k.flatten(1)).norm() < 0.02 * k.norm()
    deviations = 0.004 * torch.linalg.svdvals(forward @ colouring) / found.scale
    assert torch.linalg.svdvals(colouring)[0] > 1.5
    assert deviations[0] < 1.15 * found.sigma
    assert deviations.median() == pytest.approx(found.sigma, rel=0.05)


def test_empty_coils_change_nothing(scan):
    sampled = halved(scan)
    with_empty = torch.cat([sampled[:3], 0 * sampled[:2], sampled[3:]])
    assert "2 of the 10 coils are empty" in prepare([with_empty]).findings[0]
    torch.testing.assert_close(solved(with_empty), solved(sampled))


def test_a_broken_coil_of_loud_noise_does_not_reach_the_virtual_coils(scan, noise_like):
    broken = torch.cat([scan, noise_like(scan[:1], 0.1).flip(1)])
    sound, found = prepare([halved(scan, 24)]), prepare([halved(broken, 24)])
    assert found.sigma * found.scale == pytest.approx(sound.sigma * sound.scale, rel=0.3)


def test_an_echo_off_the_centre_is_found_and_its_phase_is_given_back(scan):
    moved = halved(scan).roll((-20, 6), (1, 2))
    problems = [prepare([k]).of_slice(k) for k in (halved(scan), moved)]
    centred, shifted = (problem.complex_image(least_squares(problem)) for problem in problems)
    ramp = torch.exp(2j * torch.pi * (-20 * (torch.arange(96)[:, None] - 48) / 96 + 6 * (torch.arange(80) - 40) / 80))
    assert prepare([moved]).echo == (-20, 6)
    torch.testing.assert_close(shifted, centred * ramp, atol=1e-3, rtol=0)


@pytest.mark.parametrize("padding", [(0, 0, 20, 20), (11, 12, 0, 0), (-24, 0, 0, 0), (0, 0, -30, 0)])
def test_padded_and_partial_kspace_keep_their_noise_level_and_unfold(scan, padding):
    """Positive padding interpolates the image; negative padding leaves one side of k-space unmeasured."""
    k, sampled = (torch.nn.functional.pad(each, padding) for each in (scan, halved(scan)))
    if min(padding) < 0:
        k, sampled = (torch.nn.functional.pad(each, [-side for side in padding]) for each in (k, sampled))
    assert prepare([sampled]).noise == pytest.approx(0.002, rel=0.15)
    assert error_of(solved(sampled), k) < error_of(root_sum_of_squares(sampled), k) / 2


def test_padding_stays_empty_and_the_missing_side_of_partial_kspace_is_filled_in(scan, noise_like):
    sampled = torch.nn.functional.pad(halved(scan), (20, 20))
    sampled[:, :24] = 0
    problem = prepare([sampled]).of_slice(sampled)
    answer = noise_like(torch.empty(2, 96, 120), 1).real
    spectrum = abs(np.fft.fftshift(np.fft.fft2(problem.complex_image(answer))))
    assert spectrum[:24, 30:90].mean() > 0.7 * spectrum[-24:, 30:90].mean()
    assert spectrum[:, :12].mean() < 0.35 * spectrum[:, 24:36].mean()


def test_a_second_set_is_taken_only_where_the_anatomy_folds_over(clean_kspace, noise_like, scan):
    wide = clean_kspace(8, (96, 160))
    folded = wide[..., ::2] + noise_like(wide[..., ::2], 0.002)
    sampled = halved(folded, 24)
    assert (prepare([halved(scan)]).sets, prepare([sampled]).sets) == (1, 2)
    assert error_of(solved(sampled), folded) < error_of(solved(sampled, sets=1), folded) / 2


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda k: 0 * k, "only zeros"),
        (lambda k: k / (k != 0), "not finite"),
        (lambda k: k[0], r"\(coils, H, W\)"),
        (lambda k: k * (torch.arange(80) % 2 == 0), "coil maps need"),
    ],
)
def test_what_cannot_be_prepared_is_named(scan, spoil, cause):
    with pytest.raises(bench.UsageError, match=cause):
        solved(spoil(halved(scan)))
