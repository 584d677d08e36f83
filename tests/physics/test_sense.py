import deepinv
import numpy as np
import pytest
import torch

import bench
from bench.physics.coils import birdcage_maps
from bench.physics.linear import conjugate_gradients, dot
from bench.physics.wrapped import Wrapped
from bench.streams import Streams

SIZES = [(16, 18), (17, 19), (16, 19)]


def random(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def pair(size, sigma=0.05):
    """Ours and deepinv's, with a mask for each of two images."""
    masks = torch.stack([bench.make_mask("gaussian", size, 0.4, seed) for seed in range(2)])
    maps, noise = birdcage_maps(3, size), deepinv.physics.GaussianNoise(sigma)
    theirs = deepinv.physics.MultiCoilMRI(masks[:, None], maps, img_size=size, noise_model=noise)
    return bench.SENSE(masks, maps, sigma), theirs


@pytest.mark.parametrize("size", SIZES)
def test_it_is_deepinvs_operator_in_deepinvs_layout(size):
    (ours, theirs), x, y = pair(size), random(2, 2, *size), random(2, 2, 3, *size)
    torch.testing.assert_close(ours.A(x), theirs.A(x))
    torch.testing.assert_close(ours.A_adjoint(y), theirs.A_adjoint(y))
    torch.testing.assert_close(ours.A_adjoint(y, rss=True), theirs.A_adjoint(y, rss=True))
    torch.testing.assert_close((ours.mask, ours.coil_maps), (theirs.mask, theirs.coil_maps))
    assert ours.noise_model.sigma == pytest.approx(0.05)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("kinds", [("equispaced", "equispaced"), ("equispaced", "gaussian")])
def test_the_normal_operator_is_deepinvs_for_columns_and_for_points(size, kinds):
    masks = torch.stack([bench.make_mask(kind, size, 0.4, seed) for seed, kind in enumerate(kinds)])
    maps, x = birdcage_maps(3, size), random(2, 2, *size)
    theirs = deepinv.physics.MultiCoilMRI(masks[:, None], maps, img_size=size)
    torch.testing.assert_close(bench.SENSE(masks, maps).normal(x), theirs.A_adjoint(theirs.A(x)))


class OwnMaps(torch.nn.Module):
    def forward(self, y, physics):
        return 0.9 * physics.coil_maps.roll(1, 1)


def network(name):
    denoiser = deepinv.models.DnCNN(2, 2, depth=3, nf=4, pretrained=None)
    if name == "modl":
        return deepinv.models.MoDL(denoiser, num_iter=2)
    if name == "unet":
        return deepinv.models.ArtifactRemoval(deepinv.models.UNet(2, 2, scales=2, batch_norm=False))
    varnet = deepinv.models.VarNet(denoiser, num_cascades=2, mode="e2e-varnet")
    varnet.sensitivity_model = OwnMaps() if name == "varnet with its own maps" else None
    return varnet


@pytest.mark.filterwarnings("ignore:sensitivity_model provided")  # deepinv says so in error, and does use it
@pytest.mark.parametrize("name", ["varnet", "varnet with its own maps", "modl", "unet"])
def test_deepinvs_networks_read_it_as_their_own_and_leave_it_unchanged(name):
    (ours, theirs), model = pair((16, 16)), network(name)
    y = ours.measure(random(2, 2, 16, 16))
    outputs = [model(y, physics) for physics in (ours.for_network(), theirs)]
    torch.testing.assert_close(*outputs, atol=1e-4, rtol=0)
    weight = next(parameter for parameter in model.parameters() if parameter.ndim == 4)
    gradients = [torch.autograd.grad(output.square().mean(), weight)[0] for output in outputs]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=0)
    torch.testing.assert_close(ours.state_dict(), pair((16, 16))[0].state_dict())


def test_two_sets_of_maps_add_up_and_have_an_exact_adjoint():
    mask, first = bench.make_mask("gaussian", (17, 16), 0.4), birdcage_maps(3, (17, 16))
    second, x, y = first.flip(1), random(2, 4, 17, 16), random(2, 2, 3, 17, 16)
    physics = bench.SENSE(mask, torch.stack([first, second])[None])
    theirs = [deepinv.physics.MultiCoilMRI(mask, maps, img_size=(17, 16)) for maps in (first, second)]
    assert physics.channels == 4
    torch.testing.assert_close(physics.A(x), theirs[0].A(x[:, :2]) + theirs[1].A(x[:, 2:]))
    torch.testing.assert_close(physics.A_adjoint(y), torch.cat([one.A_adjoint(y) for one in theirs], 1))


@pytest.mark.parametrize("sets", [1, 2])
@pytest.mark.parametrize("size", [(16, 18), (17, 15)])
def test_the_normal_operator_is_the_adjoint_after_the_scan(size, sets):
    masks = torch.stack([bench.make_mask("variable_density", size, 0.4, seed) for seed in (0, 1)])
    maps, x = birdcage_maps(3, size), random(2, 2 * sets, *size)
    physics = bench.SENSE(masks, torch.stack([maps, maps.flip(1)])[None, :sets])
    torch.testing.assert_close(physics.normal(x), physics.A_adjoint(physics.A(x)))


def test_real_mri_is_the_special_case():
    mask, maps, x = bench.make_mask("gaussian", (17, 16)), birdcage_maps(3, (17, 16)), random(2, 1, 17, 16)
    for real, coil_maps in [(bench.MRI(mask), torch.ones(1, 17, 16)), (bench.CoilMRI(mask, maps), maps)]:
        general, complex_x = bench.SENSE(mask, coil_maps), torch.cat([x, 0 * x], 1)
        torch.testing.assert_close(real.A(x), general.A(complex_x).flatten(1, 2))
        torch.testing.assert_close(real.normal(x), general.normal(complex_x)[:, :1])


@pytest.mark.parametrize("shape", [(2,), (2, 5), (2, 2, 3, 4, 5)])
def test_inner_products_and_the_solver_work_at_any_rank(shape):
    a, b = random(*shape), random(*shape, seed=1)
    np.testing.assert_allclose(dot(a, b), [np.vdot(p, q) for p, q in zip(a.numpy(), b.numpy(), strict=True)], rtol=1e-5)
    gain = 1 + (a > 0)
    torch.testing.assert_close(conjugate_gradients(lambda v: gain * v, b, 2), b / gain)


def test_each_image_has_its_own_noise_level_and_keeps_it_in_a_subset():
    masks = torch.stack([bench.make_mask("gaussian", (64, 64), 0.5, seed) for seed in range(3)])
    physics, x = bench.SENSE(masks, birdcage_maps(2, (64, 64)), [0.1, 0.2, 0.3]), torch.zeros(3, 2, 64, 64)
    y = physics.measure(x, [0, 1, 2])
    assert torch.equal(y != 0, masks[:, None, None].bool().expand_as(y))
    assert [float(scan[scan != 0].std()) for scan in y] == pytest.approx([0.1, 0.2, 0.3], rel=0.03)
    assert torch.equal(physics.subset([2, 0]).measure(x[:2], [2, 0]), y[[2, 0]])
    assert physics.subset(slice(1, 2)).noise_model.sigma.tolist() == pytest.approx([0.2])
    assert len(physics.noise_model.sigma) == 3


def complex_scan(kind, size):
    """A physics of complex images with one mask, and its scan of two images."""
    mask, maps = bench.make_mask("gaussian", size, 0.5), birdcage_maps(3, size)
    if kind == "sense":
        physics = bench.SENSE(mask, maps)
    elif kind == "deepinv's coils":
        physics = deepinv.physics.MultiCoilMRI(mask, maps, img_size=size)
    else:
        physics = deepinv.physics.MRI(mask, img_size=size)
    y = physics.A(x := random(2, 2, *size))
    return x, y, physics if kind == "sense" else Wrapped(physics, y)


KINDS = ["sense", "deepinv's coils", "deepinv's single coil"]


@pytest.mark.parametrize("kind", KINDS)
def test_held_out_samples_reach_only_the_held_out_physics(kind):
    x, y, physics = complex_scan(kind, (48, 49))
    kept, held = physics.hold_out(0.2, Streams([0, 1], "test"))
    assert torch.equal(kept.mask + held.mask, physics.mask.expand(2, -1, -1, -1))
    assert 0.15 < held.mask[0].sum() / physics.mask.sum() < 0.23
    assert not torch.equal(*held.mask)
    for part in (kept, held):
        torch.testing.assert_close(part.restrict(y), part.A(x))
        assert part.misfit(x, y).max() < 1e-6
    torch.testing.assert_close(held.subset([1]).restrict(y[1:]), held.A(x)[1:])
    torch.testing.assert_close(physics.A(x), y)


@pytest.mark.parametrize("kind", [*KINDS, "real", "real coils"])
@pytest.mark.parametrize("size", SIZES)
def test_a_network_with_its_own_fft_can_read_a_flipped_physics(kind, size):
    if kind in KINDS:
        x, y, physics = complex_scan(kind, size)
    else:
        mask, x = bench.make_mask("gaussian", size, 0.5), random(2, 1, *size)
        physics = bench.MRI(mask) if kind == "real" else bench.CoilMRI(mask, birdcage_maps(3, size))
        y = physics.A(x)
    for turn, axes in enumerate([(), (3,), (2,), (2, 3), ()]):
        seen, flipped = physics.flipped(y, torch.tensor(float(turn)))
        image = x.flip(axes).numpy()
        coils = image[:, :1] + 1j * image[:, 1:].sum(1, keepdims=True)
        if hasattr(physics, "coil_maps"):
            assert torch.equal(flipped.coil_maps, physics.coil_maps.flip(axes))
            coils = coils * flipped.coil_maps.numpy()
        k = np.fft.fftshift(np.fft.fft2(np.fft.ifftshift(coils, (2, 3)), norm="ortho"), (2, 3))
        k = k * flipped.mask[:, :1].numpy()
        np.testing.assert_allclose(seen, np.stack([k.real, k.imag], 1).reshape(y.shape), atol=1e-5)
        torch.testing.assert_close(flipped.normal(x.flip(axes)), physics.normal(x).flip(axes))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((torch.ones(8, 8), torch.ones(2, 8, 8)), "sum of squares"),
        ((torch.ones(8, 8), torch.ones(1, 8, 9)), r"got \(1, 8, 9\)"),
        ((torch.ones(2, 8, 8), torch.ones(3, 1, 8, 8)), "2 masks and coil maps for 3"),
        ((torch.ones(8, 8), torch.ones(1, 8, 8), -1), "sigma=-1"),
        ((torch.ones(2, 8, 8), torch.ones(1, 8, 8), [1, 2, 3]), "3 noise levels for 2"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(bench.UsageError, match=cause):
        bench.SENSE(*arguments)


@pytest.mark.parametrize("kind", KINDS[1:])
@pytest.mark.parametrize("name", ["ttt", "zs_ssl"])
def test_held_out_methods_adapt_on_deepinvs_own_physics_and_keep_samples_from_the_input(kind, name):
    (_, y, wrapped), model, shares = complex_scan(kind, (24, 24)), network("varnet"), []

    def record(module, inputs):
        seen, physics = inputs
        assert torch.equal(seen != 0, physics.A(torch.rand(1, 2, 24, 24)) != 0)
        shares.append(float(physics.mask.mean()))

    model.register_forward_pre_hook(record)
    bench.get_method(name, steps=2).adapt(model, y[:1], wrapped.given)
    assert min(shares) < shares[-1] == 0.5
