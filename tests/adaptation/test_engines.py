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


class Own(nn.Module):
    """A user's network, with ``between`` after its first layer. ``types`` collects those of that layer's output."""

    def __init__(self, between=torch.relu, finish=lambda x, change: x + change / 10):
        super().__init__()
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            self.first, self.last = nn.Conv2d(1, 8, 3, padding=1), nn.ConvTranspose2d(8, 1, 3, padding=1)
        self.between, self.finish, self.types = between, finish, []
        self.first.register_forward_hook(lambda conv, inputs, out: self.types.append(out.dtype))

    def forward(self, y, physics):
        x = physics.start(y)
        return self.finish(x, self.last(self.between(self.first(x))))


OWN = {  # the network; what its convolutions compute in; and what the first hands on, in the answer
    "usual": (Own, "bf16", torch.bfloat16),
    "needs fp32 between layers": (lambda: Own(lambda x: torch.fft.fft2(x, norm="ortho").abs()), "bf16", torch.float32),
    "too rough for an answer": (lambda: Own(finish=lambda x, change: x + (7 * change).sin()), "bf16", torch.float32),
    "disagrees": (lambda: Own(finish=lambda x, change: x + (500 * change).sin()), "fp32", torch.float32),
    "needs the usual layout": (lambda: Own(lambda x: x.view(-1).relu().view(x.shape)), "fp32", torch.float32),
}


@pytest.mark.parametrize("name", OWN)
def test_a_users_network_gets_reduced_precision_only_where_a_first_pass_agrees(name):
    (build, inside, between), (_, y, physics) = OWN[name], example("mri")
    model, method = build(), bench.get_method("full_tuning", steps=2, draws=1, lr=1e-6)
    plain, fast = (method.adapt(model, y, physics, engine=Engine(name=e, precision="bf16")) for e in ("plain", "fast"))
    assert [note["convolutions"] for note in fast.notes] == [inside] * 3
    assert model.types[-1] == between
    assert (fast.image - plain.image).norm() < 5e-3 * plain.image.norm()
    assert "forward" not in vars(model.first)


@pytest.mark.parametrize("name", ["wrapped", "hooked adapter", "parametrised"])
def test_adapters_also_run_in_reduced_precision(small_backbone, name):
    (_, y, physics), model, method = example("mri"), bench.load_model(small_backbone), Everything(alter=name)
    plain, fast = (method.adapt(model, y, physics, engine=Engine(name=e, precision="bf16")) for e in ("plain", "fast"))
    assert fast.notes[0]["convolutions"] == "bf16"
    assert (fast.image - plain.image).norm() < 5e-3 * plain.image.norm()


def test_the_frozen_model_is_prepared_once_for_all_batches(small_backbone, monkeypatch):
    (_, y, physics), model, engine = example("mri"), bench.load_model(small_backbone), Engine(name="plain")
    method, prepare, prepared = bench.get_method("pretrained"), Engine.prepare, []
    monkeypatch.setattr(Engine, "prepare", lambda *given: prepared.append(1) or prepare(*given))
    with engine.working(y.device):
        before, _ = (method.adapt(model, y, physics, engine=engine).image for _ in range(2))
    assert len(prepared) == 1
    model.stages[0].step.mul_(2)
    assert not torch.equal(method.adapt(model, y, physics, engine=engine).image, before)


def test_a_users_network_of_stages_goes_the_way_of_the_shipped_one(small_backbone):
    class Mine(nn.Module):
        per_image = True

        def __init__(self, stages):
            super().__init__()
            self.stages = stages

        def forward(self, y, physics, stages=None):
            x = physics.start(y)
            for stage in stages or self.stages:
                x = stage(x, physics.gradient(y))
            return x

    (_, y, physics), shipped = example("mri"), bench.load_model(small_backbone)
    for method in (bench.get_method("auto", steps=2), bench.get_method("adaptnet", steps=2, draws=1)):
        ours, theirs = (method.adapt(model, y, physics) for model in (shipped, Mine(shipped.stages)))
        assert torch.equal(ours.image, theirs.image)
