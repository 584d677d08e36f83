"""Networks and physics that are not ours. examples/own_model.py shows the ones that work."""

import deepinv
import pytest
import torch

import bench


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
        ("adaptnet", {}, Small(), denoising(), "attach=.*inner, outer"),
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
