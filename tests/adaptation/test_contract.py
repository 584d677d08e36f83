"""What every registered method promises, on every physics that it supports."""

import numpy as np
import pytest
import torch

import bench
from bench.engine import Engine
from bench.registry import method_class, method_summaries
from bench.testing import check_method, example

VARIANTS = [
    ("adaptnet", {"variant": "paper"}),
    ("adaptnet", {"variant": "released"}),
    ("bias_tuning", {"flips": True}),
    ("pnp_ttt", {"stop": "held_out", "lr": 1e-4, "held_out": 0.2}),
]
CASES = [
    pytest.param(name, options, modality, id="-".join(map(str, [name, *options.values(), modality])))
    for name, options in [*((name, {}) for name in method_summaries()), *VARIANTS]
    for modality in ("mri", "ct")
    if modality in method_class(name).modalities and ("stop" not in options or modality == "mri")
]
every_method = pytest.mark.parametrize(("name", "options", "modality"), CASES)


def briefly(name, options):
    brief = {"steps": 4, "draws": 2, "last_iterations": 100}
    if name == "zs_ssl":
        brief["lr"] = 3e-5  # at its source's rate, rounding errors grow until they change where it stops
    return {key: value for key, value in brief.items() if key in method_class(name).model_fields} | options


@pytest.fixture
def setup(weights_for, name, options, modality):
    method = bench.get_method(name, **briefly(name, options))
    weights = weights_for(method)
    return method, lambda **how: weights and bench.load_model(weights, **how), *example(modality)


@pytest.mark.parametrize(("name", "options"), [*((name, {}) for name in method_summaries()), *VARIANTS])
def test_the_contract(name, options):
    modalities = ["mri"] if "stop" in options else ["mri", "ct"]
    check_method(name, modalities=modalities, groups=False, **briefly(name, options))  # test_multicoil.py has groups


@pytest.mark.parametrize(
    ("fault", "promise"),
    [
        (lambda model, y, image: image[:1], "shape"),
        (lambda model, y, image: image + 0.01 * torch.randn_like(image), "global random"),
        (lambda model, y, image: image + 0 * y.mul_(2).sum(), "changed y"),
        (lambda model, y, image: image + 0 * model.stages[0].step.add_(1), "changed the model"),
        (lambda model, y, image: image - image.mean(0), "in a batch"),
    ],
)
def test_the_contract_catches_faults(monkeypatch, fault, promise):
    monkeypatch.setattr("bench.registry._REGISTERED", {})

    @bench.register("faulty")
    class Faulty:
        def adapt(self, model, y, physics, **_):
            return bench.Result(fault(model, y, physics.start(y)))

    with pytest.raises(AssertionError, match=promise):
        check_method("faulty")


@every_method
def test_the_fast_engine_agrees_with_the_plain_one(setup, scores):
    method, load, x, y, physics = setup
    engines = Engine(name="plain"), Engine(precision="fp32")
    plain, fast = (scores(method.adapt(load(), y, physics, engine=engine).image, x) for engine in engines)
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
def test_on_a_gpu_every_engine_agrees_with_the_cpu(setup, scores):
    method, load, x, y, physics = setup

    def score(y, **engine):
        return scores(method.adapt(load(), y, physics, engine=Engine(**engine)).image, x)

    expected = score(y, name="plain")
    np.testing.assert_allclose(score(y.cuda(), name="plain"), expected, atol=0.02)
    np.testing.assert_allclose(score(y.cuda(), precision="fp32"), expected, atol=0.02)
    assert score(y.cuda()).mean() == pytest.approx(expected.mean(), abs=0.05)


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
    assert still == [[]] * hasattr(method, "lr")
    assert (result.parameters > 0) == hasattr(method, "lr")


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
