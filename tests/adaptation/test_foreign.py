"""Networks and physics that are not ours. examples/own_model.py shows the ones that work."""

import copy

import deepinv
import pytest
import torch

import bench
from bench.physics.wrapped import Wrapped
from bench.streams import Streams
from bench.testing import check_method

MASK = bench.make_mask("gaussian", (16, 16)).float()


class Small(torch.nn.Module):
    def __init__(self, channels=1, bias=True):
        super().__init__()
        self.inner = torch.nn.Conv2d(channels, 4, 3, padding=1, bias=bias)
        self.outer = torch.nn.Conv2d(4, channels, 3, padding=1, bias=bias)

    def forward(self, y, physics):
        x = physics.A_adjoint(y)
        return x + self.outer(self.inner(x).relu())


def denoising(noise=None):
    return deepinv.physics.Denoising(noise or deepinv.physics.GaussianNoise(0.1))


@pytest.mark.parametrize("name", ["full_tuning", "bias_tuning", "gain_tuning", "ddssl", "adaptnet", "auto"])
def test_deepinvs_two_channel_mri_adapts_each_image_alone(name):
    mask, noise = bench.make_mask("gaussian", (16, 16)), deepinv.physics.GaussianNoise(0.05)
    physics, model = deepinv.physics.MRI(mask, img_size=(16, 16), noise_model=noise), Small(2)
    y, options = physics(torch.rand(2, 2, 16, 16)), {"attach": ["outer"]} if name == "adaptnet" else {}
    method = bench.get_method(name, steps=3, lr=0.01, **options)
    both = method.adapt(model, y, physics, seeds=[1, 2]).image
    assert torch.equal(both[1:], method.adapt(model, y[1:], physics, seeds=[2]).image)
    assert not torch.allclose(
        both, bench.get_method(name, steps=3, lr=0, **options).adapt(model, y, physics, seeds=[1, 2]).image
    )


def test_our_backbone_denoises_through_deepinvs_physics(images, scores):
    x, physics = images((48, 48), 2), denoising()
    y = x + 0.1 * torch.randn(x.shape, generator=torch.Generator().manual_seed(0))
    adapted = bench.get_method("bias_tuning", steps=2, draws=2).adapt(bench.load_model("natural_noisy"), y, physics)
    assert (scores(adapted.image, x) > scores(y, x) + 2).all()


@pytest.mark.parametrize(
    ("name", "options", "model", "physics", "cause"),
    [
        ("adaptnet", {"attach": ["middle"]}, Small(), denoising(), "attach=.*inner, outer"),
        ("adaptnet", {"attach": ["inner"]}, Small(), denoising(), "inner: its output is not an image"),
        ("bias_tuning", {}, Small(bias=False), denoising(), "none of the parameters"),
        ("full_tuning", {}, Small(), denoising(deepinv.physics.PoissonNoise()), "PoissonNoise"),
        ("full_tuning", {}, Small(), deepinv.physics.Physics(torch.abs), "linear operator"),
        ("zero_filled", {}, None, denoising(), "works on mri"),
    ],
)
def test_what_cannot_work_says_why(name, options, model, physics, cause):
    with pytest.raises(bench.UsageError, match=cause):
        bench.get_method(name, **options).adapt(model, torch.rand(1, 1, 16, 16), physics)


def masked(kind):
    """A deepinv physics that samples `MASK`, the channels of its images, and the mask in the shape of ``y``."""
    noise, physics = {"noise_model": deepinv.physics.GaussianNoise(0.05)}, deepinv.physics
    if kind == "mri":
        return physics.MRI(MASK, img_size=(16, 16), **noise), 2, MASK.expand(2, 2, 16, 16)
    if kind == "coils":
        maps = torch.randn(3, 16, 16, dtype=torch.complex64, generator=torch.Generator().manual_seed(0))
        return physics.MultiCoilMRI(MASK, maps / 2, img_size=(16, 16), **noise), 2, MASK.expand(2, 2, 3, 16, 16)
    if kind == "inpainting":
        return physics.Inpainting((1, 16, 16), MASK[None], **noise), 1, MASK.expand(2, 1, 16, 16)
    return physics.LinearPhysics(lambda x: x * MASK, lambda y: y * MASK, **noise), 1, MASK.expand(2, 1, 16, 16)


def scanned(kind):
    physics, channels, sampled = masked(kind)
    x = torch.rand(2, channels, 16, 16, generator=torch.Generator().manual_seed(0))
    return physics, x, physics(x) * sampled, sampled


@pytest.mark.parametrize("kind", ["mri", "coils", "inpainting", "functions"])
def test_recorruption_adds_noise_where_something_was_sampled_and_nowhere_else(kind):
    physics, _, y, sampled = scanned(kind)
    for corrupted in Wrapped(physics, y).recorrupt(y, Streams([0, 1], "test")):
        assert torch.equal(corrupted != y, sampled == 1)
        assert (corrupted - y)[sampled == 1].std() == pytest.approx(0.05, rel=0.15)


def test_the_misfit_of_several_coils_is_one_value_an_image():
    physics, x, y, _ = scanned("coils")
    wrapped = Wrapped(physics, y)
    expected = torch.stack([wrapped.weigh(error.square()).sum() for error in physics.A(x) - y])
    torch.testing.assert_close(wrapped.misfit(x, y), expected)


def varnet(sensitivity_model):
    """An end-to-end VarNet, which passes a mask of ones to its physics and then puts the real one back."""
    denoiser = torch.nn.Conv2d(2, 2, 3, padding=1)
    model = deepinv.models.VarNet(denoiser, num_cascades=2, mode="e2e-varnet")
    model.sensitivity_model = sensitivity_model  # deepinv's constructor fails on one that is a module
    return model


class CoilMaps(torch.nn.Module):
    """Estimates that depend on the maps that the physics holds, so that any left from an earlier pass would show."""

    def __init__(self):
        super().__init__()
        self.scale = torch.nn.Parameter(torch.tensor(0.9))

    def forward(self, y, physics):
        return self.scale * physics.coil_maps


@pytest.mark.filterwarnings("ignore:sensitivity_model provided")  # deepinv says so in error, and does use it
@pytest.mark.parametrize(("kind", "maps"), [("mri", None), ("coils", None), ("coils", CoilMaps())])
def test_varnet_changes_nothing_of_the_callers_and_each_pass_is_as_on_a_fresh_physics(kind, maps):
    (physics, _, y, _), model = scanned(kind), varnet(maps)
    before, passes = copy.deepcopy((model.state_dict(), y, physics.state_dict())), []

    def compare_with_deepinv_alone(network, inputs, output):
        with torch.no_grad():
            passes.append((output.detach(), network.forward(inputs[0], masked(kind)[0])))

    model.register_forward_hook(compare_with_deepinv_alone)
    bench.get_method("full_tuning", steps=2, lr=1e-3, draws=2).adapt(model, y, physics)
    torch.testing.assert_close((model.state_dict(), y, physics.state_dict()), before, rtol=0, atol=0)
    assert len(passes) >= 2 * (1 + 2 + 2)  # for each image: the frozen estimate, the steps and the draws
    for output, expected in passes:
        torch.testing.assert_close(output, expected)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda physics: physics.update(mask=torch.ones(1, 2, 16, 16)),
        lambda physics: setattr(physics, "mask", torch.ones(1, 2, 16, 16)),
        lambda physics: physics.mask.fill_(1),
    ],
)
def test_a_models_change_of_mask_takes_effect_but_reaches_neither_the_loss_nor_the_caller(spoil):
    physics, x, y, _ = scanned("mri")
    wrapped = Wrapped(physics, y)
    misfit = wrapped.misfit(x, y)
    spoil(wrapped)
    torch.testing.assert_close(wrapped.A_adjoint(wrapped.A(x)), x)
    assert torch.equal(wrapped.misfit(x, y), misfit)
    assert torch.equal(physics.mask[0, 0], MASK)


def test_a_model_finds_the_noise_level_where_deepinv_keeps_it():
    physics, _, y, _ = scanned("mri")
    assert Wrapped(physics, y).noise_model.sigma == pytest.approx(0.05)


class Unmasking(Small):
    def forward(self, y, physics):
        return super().forward(y, physics) + physics.A_adjoint(y, mask=torch.ones_like(physics.mask))


def test_the_contract_holds_for_a_model_that_leaves_its_own_mask_in_the_physics():
    check_method("full_tuning", model=Unmasking(), modalities=["linear"], draws=2)


@pytest.mark.parametrize(
    ("modality", "fault"),
    [
        ("mri", lambda y, physics: physics.mask.fill_(1)),
        ("mri", lambda y, physics: setattr(physics, "sigma", 0.2)),
        ("linear", Unmasking()),
    ],
)
def test_the_contract_catches_a_method_that_changes_the_physics(monkeypatch, modality, fault):
    monkeypatch.setattr("bench.registry._REGISTERED", {})

    @bench.register("faulty")
    class Faulty:
        needs = None

        def adapt(self, model, y, physics, **_):
            fault(y, physics)
            return bench.Result(physics.A_adjoint(y))

    with pytest.raises(AssertionError, match="changed the physics"):
        check_method("faulty", modalities=[modality])
