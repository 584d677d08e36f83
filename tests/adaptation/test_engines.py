"""The fast engine gives what the plain one gives, whatever a user has done to the network or asks of the loop."""

import copy

import pytest
import torch
from torch import nn

import bench
from bench.engine import Engine
from bench.testing import example


class Adapter(nn.Module):
    """A low-rank branch beside a convolution, as LoRA adds."""

    def __init__(self, conv):
        super().__init__()
        self.conv = conv
        self.adapter_down = nn.Parameter(torch.linspace(-0.1, 0.1, 64).view(2, 32, 1, 1))
        self.adapter_up = nn.Parameter(torch.full((32, 2, 1, 1), 0.01))

    def branch(self, x):
        return nn.functional.conv2d(nn.functional.conv2d(x, self.adapter_down), self.adapter_up)

    def forward(self, x):
        return self.conv(x) + self.branch(x)


class Halved(nn.Module):
    def forward(self, weight):
        return weight / 2


class OverThePeak(nn.Module):
    """Mixes the images of a batch."""

    def forward(self, x):
        return x / x.max() / 10


def convs(model):
    return model.stages[0].cnn.convs


def wrap(model):
    convs(model)[3] = Adapter(convs(model)[3])


def hook_adapter(model):
    convs(model)[3].adapter = Adapter(nn.Identity())
    convs(model)[3].register_forward_hook(lambda conv, inputs, out: out + conv.adapter.branch(inputs[0]))


ALTERATIONS = {
    "wrapped": wrap,
    "hooked adapter": hook_adapter,
    "hook": lambda model: convs(model)[2].register_forward_hook(lambda conv, inputs, out: out / 2),
    "pre-hook": lambda model: convs(model)[2].register_forward_pre_hook(lambda conv, inputs: inputs[0] / 2),
    "parametrised": lambda model: nn.utils.parametrize.register_parametrization(convs(model)[2], "weight", Halved()),
    "padding": lambda model: setattr(convs(model)[0], "padding_mode", "circular"),
    "batch-wide hook": lambda model: model.stages[0].register_forward_hook(lambda stage, inputs, out: out / out.max()),
    "foreign module": lambda model: setattr(model.stages[0], "cnn", OverThePeak()),
}


class Everything(bench.BatchedMethod):
    """Moves all parameters. ``alter`` is applied to the model before its copy is made, or to the copy after."""

    alter: str | None = None
    after: bool = False
    optimiser: str = "Adam"

    def solve(self, model, problem):
        alter, model = ALTERATIONS.get(self.alter, lambda model: None), copy.deepcopy(model)
        if not self.after:
            alter(model)
        network, y, physics = problem.copy(model, lambda name: True), problem.y, problem.physics
        if self.after:
            alter(network)
        optimiser = getattr(torch.optim, self.optimiser)
        problem.fit(network, lambda: physics.misfit(network(y, physics), y), steps=2, lr=1e-4, optimiser=optimiser)
        return network(y, physics)


def on_both_engines(method, path, alter=lambda model: None):
    _, y, physics = example("mri")
    models = [bench.load_model(path, engine=engine, precision="fp32") for engine in ("fast", "plain")]
    for model in models:
        alter(model)
    fast, plain = (method.adapt(model, y, physics) for model in models)
    torch.testing.assert_close(fast.image, plain.image, atol=1e-4, rtol=0)
    assert fast.parameters == plain.parameters
    return fast.image


@pytest.mark.parametrize("name", ALTERATIONS)
def test_an_altered_backbone_runs_as_itself(small_backbone, name):
    altered = on_both_engines(Everything(), small_backbone, ALTERATIONS[name])
    assert (altered - on_both_engines(Everything(), small_backbone)).abs().max() > 2e-4


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("name", ["wrapped", "hooked adapter", "hook", "batch-wide hook"])
def test_so_does_one_that_a_method_alters(small_backbone, name, after):
    on_both_engines(Everything(alter=name, after=after), small_backbone)


@pytest.mark.parametrize("optimiser", ["RMSprop", "RAdam", "AdamW", "Adafactor"])
def test_any_of_torchs_optimisers_works(small_backbone, optimiser):
    on_both_engines(Everything(optimiser=optimiser), small_backbone)


@pytest.mark.parametrize("engine", ["fast", "plain"])
def test_a_moving_parameter_that_never_gets_a_gradient_is_named(small_backbone, engine):
    (_, y, physics), model = example("mri"), bench.load_model(small_backbone)
    model.stages[1].forgotten = nn.Parameter(torch.ones(3))
    with pytest.raises(bench.UsageError, match=r"stages\.1\.forgotten in Unrolled never got a gradient"):
        Everything().adapt(model, y, physics, engine=Engine(name=engine))
