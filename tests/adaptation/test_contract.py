"""What every registered method promises, on every physics that it supports."""

import copy

import numpy as np
import pytest
import torch

import bench
from bench.engine import Engine
from bench.registry import method_class, method_summaries

VARIANTS = [
    ("adaptnet", {"variant": "paper"}),
    ("adaptnet", {"variant": "released"}),
    ("pnp_ttt", {"stop": "held_out", "lr": 0.01, "held_out": 0.2}),
]
CASES = [
    pytest.param(name, options, modality, id="-".join(map(str, [name, *options.values(), modality])))
    for name, options in [*((name, {}) for name in method_summaries()), *VARIANTS]
    for modality in method_class(name).modalities
    if "stop" not in options or modality == "mri"
]
every_method = pytest.mark.parametrize(("name", "options", "modality"), CASES)


@pytest.fixture
def setup(images, small_backbone, name, options, modality):
    fields = method_class(name).model_fields
    brief = {"steps": 4, "draws": 2, "last_iterations": 100}
    method = bench.get_method(name, **{key: value for key, value in brief.items() if key in fields} | options)
    masks = torch.stack([bench.make_mask("gaussian", (24, 24), 0.4, seed) for seed in range(3)])
    physics = bench.MRI(masks, 0.03) if modality == "mri" else bench.CT(24, 12, 1e5)
    weights = {"backbone": small_backbone, "denoiser": "prior_natural"}.get(method.needs)
    x = images((24, 24), 3)
    return method, lambda **how: weights and bench.load_model(weights, **how), x, physics.measure(x), physics


@every_method
def test_images_are_independent_and_nothing_else_changes(setup, scores):
    method, load, x, y, physics = setup
    model, seen = load(precision="fp32"), {}
    weights, scan, state = model and copy.deepcopy(model.state_dict()), y.clone(), torch.get_rng_state()
    together = method.adapt(model, y, physics, seeds=[7, 8, 9], observe=seen.__setitem__).image
    alone = method.adapt(model, y[1:2], physics.subset(slice(1, 2)), seeds=[8]).image
    assert together.shape == x.shape
    assert not together.requires_grad
    assert scores(alone, x[1:2])[0] == pytest.approx(scores(together, x)[1], abs=0.02)
    assert all(image.shape == x.shape for image in seen.values())
    assert torch.equal(y, scan)
    assert torch.equal(state, torch.get_rng_state())
    if model:
        torch.testing.assert_close(model.state_dict(), weights, rtol=0, atol=0)


@every_method
def test_the_fast_engine_agrees_with_the_plain_one(setup, scores):
    method, load, x, y, physics = setup
    engines = ({"engine": "plain"}, {"precision": "fp32"})
    plain, fast = (scores(method.adapt(load(**how), y, physics).image, x) for how in engines)
    np.testing.assert_allclose(fast, plain, atol=0.02)


@pytest.mark.skipif(Engine().dtype(torch.device("cpu")) == torch.float32, reason="no bf16 in this CPU")
@pytest.mark.parametrize(
    ("name", "options", "modality"), [c for c in CASES if method_class(c.values[0]).needs == "backbone"]
)
def test_reduced_precision_costs_the_shipped_backbones_next_to_nothing(setup, scores):
    method, _, x, y, physics = setup
    models = (
        bench.load_model({"mri": "brain_noisy", "ct": "ct"}[physics.modality], precision=p) for p in ("fp32", "bf16")
    )
    full, reduced = (scores(method.adapt(model, y, physics).image, x).mean() for model in models)
    assert 0 < abs(reduced - full) < 0.05


@pytest.mark.cuda
@every_method
def test_cuda_graphs_agree_with_the_plain_engine(setup, scores):
    method, load, x, y, physics = setup
    plain, fast = (method.adapt(load(device="cuda", engine=e), y.cuda(), physics).image for e in ("plain", "fast"))
    assert scores(fast, x).mean() == pytest.approx(scores(plain, x).mean(), abs=0.05)


@every_method
def test_every_adapted_parameter_moves(setup, monkeypatch):
    method, load, _, y, physics = setup
    fit, still = bench.Problem.fit, []

    def watched(problem, network, loss, **options):
        start = {name: p.detach().clone() for name, p in network.named_parameters() if p.requires_grad}
        fit(problem, network, loss, **options)
        still.append([name for name, value in start.items() if torch.equal(value, network.get_parameter(name))])

    monkeypatch.setattr(bench.Problem, "fit", watched)
    result = method.adapt(load(precision="fp32"), y, physics)
    assert still == [[]] * (method.full_budget > 0)
    assert (result.parameters > 0) == (method.full_budget > 0)


@pytest.mark.parametrize(("name", "options", "modality"), [("bias_tuning", {}, "mri")])
def test_running_out_of_memory_halves_the_batch(setup, monkeypatch):
    method, load, x, y, physics = setup
    model, solve, sizes = load(precision="fp32"), type(method).solve, []

    def adapt():
        scans = (physics.measure(x, seed) for seed in range(100))
        return method.adapt(model, y, physics, seeds=[1, 2, 3], redraw=lambda: next(scans)).image

    def cramped(self, model, problem):
        sizes.append(len(problem.y))
        answer = solve(self, model, problem)
        if len(problem.y) > 1:
            raise torch.OutOfMemoryError
        return answer

    expected = adapt()
    monkeypatch.setattr(type(method), "solve", cramped)
    torch.testing.assert_close(adapt(), expected, atol=1e-4, rtol=0)
    assert sizes == [3, 1, 1, 1]


@pytest.mark.parametrize(("name", "count"), [("adaptnet", 234 + 13), ("bias_tuning", 3072), ("gain_tuning", 3072)])
def test_parameter_counts(images, name, count):
    physics = bench.MRI(bench.make_mask("gaussian", (16, 16)), 0.1)
    method, y = bench.get_method(name, steps=0, draws=1), physics.measure(images((16, 16), 2))
    assert method.adapt(bench.load_model("brain_noisy"), y, physics).parameters == count


def test_a_cpu_without_bf16_uses_fp32(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    assert Engine().dtype(torch.device("cpu")) == torch.float32


def test_combinations_that_cannot_work_say_why(small_backbone):
    physics, model = bench.MRI(torch.ones(16, 16)), bench.load_model(small_backbone)
    y = torch.zeros(1, 2, 16, 16)
    for name, scan, keywords, cause in [
        ("fbp", y, {}, "works on ct"),
        ("pnp", y, {}, "needs a denoiser"),
        ("ddssl", y, {"redraw": lambda: y}, "redrawn"),
        ("adaptnet", y, {"seeds": [1, 2]}, "2 seeds for 1"),
        ("adaptnet", y[:, :1], {}, "shape"),
        ("adaptnet", y * torch.nan, {}, "NaN"),
    ]:
        with pytest.raises(bench.UsageError, match=cause):
            bench.get_method(name).adapt(model, scan, physics, **keywords)
