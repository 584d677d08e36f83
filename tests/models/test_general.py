"""The backbone for measured k-space, with random weights: what holds whatever it has learned."""

import pytest
import torch
import torch.nn.functional as F

import bench
from bench.models.loading import build
from bench.models.remembering import EngineConv, RememberingUNet, _add_unfolded
from bench.physics.coils import birdcage_maps


def random(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


def small_network(**shape):
    model = build("general", {"stages": 3, "widths": [8, 8]} | shape)
    model.initialise(torch.Generator().manual_seed(0))
    return model


def scans(size=(17, 22), sigma=(0.01, 0.03)):
    masks = torch.stack([bench.make_mask("variable_density", size, 0.5, seed) for seed in (0, 1)])
    physics = bench.SENSE(masks, birdcage_maps(3, size), sigma)
    return physics.measure(1 + 0.2 * random(2, 2, *size)), physics


def turned(x, angle):
    """Real and imaginary parts, times one phase."""
    product = torch.complex(*x.unbind(1)) * torch.exp(torch.tensor(1j * angle))
    return torch.stack([product.real, product.imag], 1)


@torch.no_grad()
def test_each_image_is_alone_in_its_batch_and_follows_the_scans_phase():
    model, (y, physics) = small_network(), scans()
    image = model(y, physics)
    torch.testing.assert_close(model(y[1:], physics.subset([1])), image[1:], atol=1e-4, rtol=0)
    torch.testing.assert_close(model(turned(y, 2), physics), turned(image, 2), atol=1e-4, rtol=0)


@torch.no_grad()
def test_without_its_unet_one_stage_is_tikhonovs_solution():
    model, (y, physics) = small_network(stages=1, iterations=25), scans((8, 6))
    model.unet.tail.weight.zero_()
    physics, basis = physics.subset([0]), torch.eye(96).view(96, 2, 8, 6)
    a = torch.stack([physics.A(each[None]).flatten() for each in basis], 1).double()
    weight = 0.5 * 0.01**2 / (0.06**2 + 0.01**2) + 0.02
    expected = torch.linalg.solve(a.T @ a + weight * torch.eye(96), a.T @ y[0].flatten().double())
    torch.testing.assert_close(model(y[:1], physics).flatten().double(), expected, atol=1e-3, rtol=0)


@torch.no_grad()
def test_the_last_shared_dial_is_a_factor_on_the_told_noise():
    model, (y, physics), (_, noisier) = small_network(), scans(), scans(sigma=(0.03, 0.09))
    before, told_more = model(y, physics), model(y, noisier)
    model.shared_dials[0, -1] = torch.tensor(3.0).log()
    assert (before - told_more).abs().max() > 0.01
    torch.testing.assert_close(model(y, physics), told_more, atol=1e-4, rtol=0)


@torch.no_grad()
def test_two_sets_of_maps_are_treated_alike():
    model, maps, mask = small_network(), birdcage_maps(3, (17, 22)), bench.make_mask("gaussian", (17, 22), 0.6)
    sets = torch.stack([maps, maps.flip(1)])[None] / 2**0.5
    physics, swapped = bench.SENSE(mask, sets, 0.01), bench.SENSE(mask, sets.flip(1), 0.01)
    y = physics.measure(1 + 0.2 * random(1, 4, 17, 22))
    torch.testing.assert_close(model(y, swapped), model(y, physics).roll(2, 1), atol=1e-3, rtol=0)


@torch.no_grad()
def test_a_scan_of_nothing_without_noise_has_a_finite_image():
    y, physics = scans(sigma=0.0)
    assert small_network()(0 * y, physics).isfinite().all()


def test_every_parameter_learns_and_recomputing_changes_no_gradient():
    gradients, (y, physics) = [], scans()
    for recomputes in (False, True):
        model = small_network()
        model.unet.recomputes = recomputes
        gradients.append(torch.autograd.grad(model(y, physics).square().sum(), list(model.parameters())))
    assert all(gradient.any() for gradient in gradients[0])
    torch.testing.assert_close(*gradients)


@torch.no_grad()
def test_the_unet_takes_any_size_and_its_memory_counts_by_the_learned_share():
    unet, x = RememberingUNet(3, 2, (4, 6, 8)), random(2, 3, 13, 18)
    first, memory = unet(x, [])
    assert first.shape == (2, 2, 13, 18)
    assert (unet(x, memory)[0] - first).abs().max() > 1e-3
    for recall in unet.recalls:
        recall.share.zero_()
    torch.testing.assert_close(unet(x, memory)[0], first)


def test_unfolding_is_a_pixel_shuffle():
    fine, coarse = random(2, 3, 4, 6), random(2, 12, 2, 3, seed=1)
    by_channel = coarse.unflatten(1, (4, 3)).transpose(1, 2).flatten(1, 2)
    torch.testing.assert_close(_add_unfolded(fine, coarse), fine + F.pixel_shuffle(by_channel, 2))


@pytest.mark.parametrize("own_weights", [False, True])
def test_a_convolution_gives_each_image_its_own_parameters(own_weights):
    conv, x = EngineConv(3, 4, 3, padding=1), random(2, 3, 5, 6)
    weights, biases = random(2, 4, 3, 3, 3), random(2, 4)
    given = {"weight": weights if own_weights else weights[0], "bias": biases}
    expected = [F.conv2d(x[i], weights[i if own_weights else 0], biases[i], padding=1) for i in (0, 1)]
    torch.testing.assert_close(torch.func.functional_call(conv, given, x), torch.stack(expected))


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_adaptnet_adapts_it_with_one_block_at_the_end(precision):
    (y, physics), engine = scans((16, 24)), bench.Engine(precision=precision)
    result = bench.get_method("adaptnet", steps=2, draws=1).adapt(small_network(), y, physics, engine=engine)
    assert result.parameters == 2 * (2 * 2 * 9) + 1
    assert result.image.isfinite().all()
