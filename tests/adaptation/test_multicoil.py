"""The contract on complex multi-coil k-space, for deepinv's networks as they are."""

import deepinv
import pytest
import torch
from torch import nn

import bench
from bench.registry import method_class
from bench.testing import check_method, example

TUNINGS = ["full_tuning", "bias_tuning", "gain_tuning"]
METHODS = ["pretrained", "auto", "adaptnet", *TUNINGS, "ddssl", "metacs", "ttt", "zs_ssl"]


def build(kind, iterations=1):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        denoiser = deepinv.models.DnCNN(2, 2, depth=3, nf=8, pretrained=None)
        if kind == "varnet":
            return deepinv.models.VarNet(denoiser, num_cascades=2, mode="e2e-varnet")
        if kind == "modl":
            return deepinv.models.MoDL(denoiser, num_iter=iterations)
        return deepinv.models.ArtifactRemoval(deepinv.models.UNet(2, 2, channels_per_scale=[8, 16]))


def brief(name):
    few = {"steps": 2, "draws": 1, "epoch": 1, "lr": 1e-3}
    return {key: value for key, value in few.items() if key in method_class(name).model_fields}


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("kind", ["varnet", "modl", "unet"])
def test_the_contract(kind, name):
    check_method(name, model=build(kind), modalities=["sense"], groups=kind == "varnet", **brief(name))


@pytest.mark.parametrize("kind", ["varnet", "modl", "unet"])
def test_frozen_it_gives_what_it_gives_on_deepinvs_own_physics(kind):
    (_, y, physics), model = example("sense"), build(kind).eval()
    theirs = deepinv.physics.MultiCoilMRI(physics.mask[:1], physics.coil_maps[:1], img_size=physics.size)
    frozen = bench.get_method("pretrained").adapt(model, y, physics).image[:1]
    torch.testing.assert_close(frozen, model(y[:1], theirs), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("kind", "places"),
    [
        ("varnet", ["backbone_net.0.denoiser"]),
        ("modl", ["fixed_point.iterator.g_step", "fixed_point.iterator.f_step"]),
        ("unet", ["backbone_net.Conv_1x1"]),
    ],
)
def test_adaptnet_finds_where_to_attach(kind, places):
    (_, y, physics), model = example("sense"), build(kind, iterations=2)
    assert sorted(bench.image_modules(model, y, physics)) == sorted(places)
    result = bench.get_method("adaptnet", **brief("adaptnet")).adapt(model, y[:1], physics.subset([0]))
    assert result.parameters == (len(places) + 1) * (2 * 2 * 2 * 9 + 1)


def test_parameters_that_a_network_never_uses_are_not_counted():
    (_, y, physics), model = example("sense"), build("modl")
    used = [value for name, value in model.named_parameters() if "denoiser" in name or "stepsize" in name]
    result = bench.get_method("full_tuning", **brief("full_tuning")).adapt(model, y[:1], physics.subset([0]))
    assert result.parameters == sum(value.numel() for value in used)


class Faulty(nn.Module):
    def __init__(self, finish, channels=2):
        super().__init__()
        self.conv, self.finish = nn.Conv2d(channels, channels, 1), finish

    def forward(self, y, physics):
        return self.finish(self.conv(physics.A_adjoint(y)))


@pytest.mark.parametrize("name", ["pretrained", "auto", "adaptnet", "ttt"])
@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (Faulty(torch.relu, channels=1), "Faulty fails as model.* 2-channel images: RuntimeError: Given groups=1"),
        (Faulty(lambda x: x.norm(dim=1, keepdim=True)), r"returns torch.float32 of shape \(1, 1, 24, 24\)"),
        (Faulty(lambda x: torch.complex(x, x)), "returns torch.complex64"),
        (Faulty(lambda x: (x, x)), "returns a tuple"),
        (nn.Conv2d(2, 2, 1), "Conv2d fails as model.*TypeError"),
        ("brain_noisy", "takes 1-channel images, and this physics has 2"),
    ],
)
def test_a_network_that_cannot_work_is_told_why_in_one_line(name, model, cause):
    model = bench.load_model(model) if isinstance(model, str) else model
    with pytest.raises(bench.UsageError, match=cause) as caught:
        bench.get_method(name, **brief(name)).adapt(model, *example("sense")[1:])
    assert "\n" not in str(caught.value)
