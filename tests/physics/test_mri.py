import deepinv
import numpy as np
import pytest
import torch

import bench
from bench.physics.fourier import centred_fft, mirror
from bench.streams import Streams

SIZES = [(16, 16), (17, 19), (16, 19)]


def random(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def physics_at(size, **options):
    return bench.MRI(bench.make_mask("gaussian", size, 0.3), **options)


@pytest.mark.parametrize("size", [(7, 9), (8, 9)])
def test_a_centred_impulse_has_a_flat_real_spectrum(size):
    x = torch.zeros(size)
    x[size[0] // 2, size[1] // 2] = 1
    torch.testing.assert_close(centred_fft(x), torch.full(size, x.numel() ** -0.5, dtype=torch.complex64))


@pytest.mark.parametrize("size", SIZES)
def test_forward_matches_deepinv_and_the_adjoint_is_exact(size):
    physics, x, y = physics_at(size), random(2, 1, *size), random(2, 2, *size, seed=1)
    theirs = deepinv.physics.MRI(mask=physics.mask, img_size=size).A(torch.cat([x, 0 * x], 1))
    assert isinstance(physics, deepinv.physics.LinearPhysics)
    torch.testing.assert_close(physics.A(x), theirs)
    torch.testing.assert_close((physics.A(x) * y).sum(), (x * physics.A_adjoint(y)).sum())
    torch.testing.assert_close(physics.normal(x), physics.A_adjoint(physics.A(x)))


@pytest.mark.parametrize("size", SIZES)
def test_the_mirror_of_a_real_images_spectrum_is_its_conjugate(size):
    k = centred_fft(random(*size))
    torch.testing.assert_close(mirror(k), k.conj().resolve_conj())


@pytest.mark.parametrize("size", SIZES)
def test_the_null_projection_is_one(size):
    physics, x = physics_at(size), random(1, 1, *size)
    null = physics.project_null(x)
    torch.testing.assert_close(physics.project_null(null), null)
    assert physics.A(null).abs().max() < 1e-5
    matrix = physics.A(torch.eye(x.numel()).view(-1, 1, *size)).flatten(1).T.double()
    expected = x.flatten() - (torch.linalg.pinv(matrix, rtol=1e-4) @ matrix).float() @ x.flatten()
    torch.testing.assert_close(null.flatten(), expected, atol=1e-4, rtol=0)


def test_one_consistency_step_fits_the_data_and_leaves_the_null_space():
    physics, x, guess = physics_at((16, 19)), random(1, 1, 16, 19), random(1, 1, 16, 19, seed=1)
    fixed = physics.make_consistent(guess, physics.A(x))
    torch.testing.assert_close(physics.A(fixed), physics.A(x))
    torch.testing.assert_close(physics.project_null(fixed), physics.project_null(guess))


@pytest.mark.parametrize(("model", "deviation"), [("complex", 0.1), ("real", 0.1 / 2**0.5)])
def test_the_noise_has_the_stated_deviation_on_the_mask_alone(model, deviation):
    physics = physics_at((128, 128), sigma=0.1, noise_model=model)
    y = physics.measure(torch.zeros(2, 1, 128, 128))
    sampled = physics.mask.bool().expand_as(y)
    assert y[sampled].std() == pytest.approx(deviation, rel=0.02)
    assert not y[~sampled].any()


def test_noise_differs_by_image_and_seed_and_leaves_the_global_generators():
    physics, x = physics_at((16, 16), sigma=0.1), torch.zeros(2, 1, 16, 16)
    before = torch.get_rng_state(), np.random.get_state()[1].copy()
    y = physics.measure(x, seed=3)
    assert not torch.equal(y[0], y[1])
    assert torch.equal(y, physics.measure(x, seed=3))
    assert not torch.equal(y, physics.measure(x, seed=4))
    assert torch.equal(physics.measure(x, [5, 6])[1:], physics.measure(x[1:], [6]))
    assert torch.equal(before[0], torch.get_rng_state())
    assert np.array_equal(before[1], np.random.get_state()[1])


def test_a_method_given_the_measurements_seed_does_not_replay_its_noise():
    physics = physics_at((64, 64), sigma=0.1)
    y = physics.measure(torch.zeros(1, 1, 64, 64), [0])
    again = physics.noise_like(y, Streams([0], "adapt"))
    assert abs(torch.cosine_similarity(y.flatten(), again.flatten(), 0)) < 0.1


@pytest.mark.parametrize("size", [(64, 64), (63, 65)])
def test_held_out_samples_share_nothing_with_the_kept_ones(size):
    physics = physics_at(size)
    kept, held = physics.hold_out(0.2, Streams([0], "test"))
    assert torch.equal(kept.mask + held.mask, physics.mask)
    assert 0.13 < held.mask.sum() / physics.mask.sum() < 0.23
    assert held.A(kept.normal(random(1, 1, *size))).abs().max() < 1e-5


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: bench.MRI(torch.ones(8, 8), sigma=-1), "sigma=-1"),
        (lambda: bench.MRI(torch.full((8, 8), 0.5)), "only 0 and 1"),
        (lambda: bench.MRI(torch.ones(8, 8), noise_model="rician"), "complex, real"),
        (lambda: bench.MRI(torch.ones(8, 8)).measure(torch.ones(8, 8)), "shape"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(bench.UsageError, match=cause):
        call()
