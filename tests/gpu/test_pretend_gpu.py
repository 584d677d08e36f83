"""Every method, training objective and command on the pretend GPU of conftest.py, against the CPU."""

import contextlib

import numpy as np
import pytest
import torch

import bench
from bench import engine
from bench.engine import Engine
from bench.recipe import Recipe
from bench.registry import method_class, method_summaries
from bench.speed.cases import Workload, measure

CPU = torch.device("cpu")
NOT_CAPTURED = ("pnp_ttt", "zs_ssl")
CASES = [
    pytest.param(name, options, modality, id="-".join([name, *options.values(), modality]))
    for name, options in [*((name, {}) for name in method_summaries()), ("adaptnet", {"variant": "released"})]
    for modality in ("mri", "ct")
    if modality in method_class(name).modalities
]
BRIEF = {"steps": 5, "draws": 2, "iterations": 3, "last_iterations": 3}


@pytest.mark.parametrize(("name", "options", "modality"), CASES)
def test_every_method_gives_the_cpus_result(gpu, images, scores, weights_for, name, options, modality):
    fields = method_class(name).model_fields
    method = bench.get_method(name, **{key: value for key, value in BRIEF.items() if key in fields} | options)
    model = weights_for(method) and bench.load_model(weights_for(method))
    physics = bench.MRI(bench.make_mask("gaussian", (16, 16), 0.4), 0.03) if modality == "mri" else bench.CT(16, 8, 1e5)
    x = images((16, 16), 2)

    def adapt(device):
        scans = (physics.measure(x.to(device), seed) for seed in range(100))
        redraw = (lambda: next(scans)) if method.redraws else None
        how = {"seeds": [0, 1], "redraw": redraw, "observe": lambda *_: None, "engine": Engine(precision="fp32")}
        return scores(method.adapt(model, next(scans), physics, **how).image, x)

    expected = adapt(CPU)
    with gpu:
        np.testing.assert_allclose(adapt(gpu.device), expected, atol=0.02)
    is_captured = "lr" in fields and name not in NOT_CAPTURED
    assert [graph.replays for graph in gpu.graphs] == ([3] if is_captured else [])


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (lambda y: torch.ones(len(y)), "mixes devices"),
        (lambda y: y.sum().item(), "needs the host"),
        (lambda y: y.new_tensor([1.0]), "needs the host"),
        (lambda y: torch.rand_like(y).mean(), "global generator"),
        (lambda y: torch.empty_like(y).normal_(generator=torch.Generator()).mean(), "host's generator"),
    ],
)
def test_planted_faults_are_caught(gpu, small_backbone, fault, said):
    class Faulty(bench.BatchedMethod):
        def solve(self, model, problem):
            network, y, physics = problem.copy(model, lambda name: "step" in name), problem.y, problem.physics
            problem.fit(network, lambda: physics.misfit(network(y, physics), y) * fault(y), steps=3, lr=1e-3)
            return network(y, physics)

    model, y, physics = bench.load_model(small_backbone), torch.ones(1, 2, 16, 16), bench.MRI(torch.ones(16, 16))
    assert Faulty().adapt(model, y, physics).image.isfinite().all()
    with gpu, pytest.raises(AssertionError, match=said):
        Faulty().adapt(model, y.to(gpu.device), physics)


def test_training_takes_the_cpus_steps(gpu, small_recipe, training_losses):
    expected = training_losses(small_recipe, CPU)
    with gpu:
        np.testing.assert_allclose(training_losses(small_recipe, gpu.device), expected, rtol=0.01, atol=1e-3)
    is_eager = small_recipe.objective in ("denoising", "metacs") or small_recipe.architecture == "general"
    assert bool(gpu.graphs) != is_eager


def test_a_training_batch_that_does_not_fit_is_taken_in_pieces(gpu, training_losses):
    recipe = Recipe(dataset="sample_photos", size=(64, 64), shape={"stages": 1}, steps=2, batch=4)
    with gpu:
        whole = training_losses(recipe, gpu.device)
        gpu.memory, gpu.peak = gpu.used + (gpu.peak - gpu.used) / 2, 0
        np.testing.assert_allclose(training_losses(recipe, gpu.device), whole, rtol=1e-4)


def test_plug_and_play_converges_at_true_size_only_because_tf32_is_off(gpu, images, monkeypatch):
    physics = bench.MRI(bench.make_mask("radial", (256, 256), 0.5))
    y, prior = physics.measure(images((256, 256), 1)), bench.load_model("prior_natural")

    def converges():
        return bench.get_method("pnp", iterations=80).adapt(prior, y.to(gpu.device), physics).notes[0]["converged"]

    with gpu:
        assert converges()
        assert torch.backends.cudnn.allow_tf32
        monkeypatch.setattr(engine, "without_tf32", contextlib.nullcontext)
        assert not converges()


def test_a_run_records_its_kernels_and_merges_with_the_cpus(gpu, tiny, cli, tmp_path):
    tiny(out=tmp_path / "cpu", steps=4)
    with gpu:
        rows = tiny(device="auto", out=tmp_path / "gpu", steps=4)
    assert set(rows.notes) == {'{"kernels": "stock"}'}
    assert cli("merge", "cpu", "gpu", "--out", "both")[0] == 0


def test_a_run_whose_batch_does_not_fit_takes_fewer_images_at_once(gpu, tiny, tmp_path):
    keys = {"device": "auto", "methods": ["full_tuning"], "size": [48, 40], "method": {"full_tuning": {"draws": 1}}}
    with gpu:
        whole = tiny(out=tmp_path / "whole", **keys)
        gpu.memory = gpu.used + 0.75 * (gpu.peak - gpu.used)
        np.testing.assert_allclose(tiny(**keys).psnr, whole.psnr, atol=0.01)


def test_the_other_commands_work(gpu, cli, images, small_backbone, tmp_path):
    (tmp_path / "scans" / "validation").mkdir(parents=True)
    np.save(tmp_path / "scans" / "validation" / "a.npy", images((16, 16), 1)[0, 0])
    y = bench.MRI(bench.make_mask("uniform", (32, 32), 0.6), 0.01).measure(images((32, 32), 1))[0]
    np.save(tmp_path / "k.npy", torch.complex(*y))
    np.save(tmp_path / "sinogram.npy", bench.CT(16, 12).A(images((16, 16), 1))[0, 0])
    (tmp_path / "plan.yaml").write_text("runs: {mine: mine.yaml}")
    (tmp_path / "mine.yaml").write_text("{methods: [zero_filled], size: [16, 16], samples: 1, figures: []}")
    commands = [
        "reproduce --out .",
        "train --out m.safetensors dataset=sample_photos patch=16 batch=2 steps=4 shape.stages=1",
        "tune --suite mri_noisy --out t datasets=[scans] masks=[radial] ratios=[0.5] methods=[sparse_mri] steps=2",
        "reconstruct k.npy --out image.npy backbone=m.safetensors steps=4",
        "reconstruct sinogram.npy --out slice.npy backbone=m.safetensors angles=180 steps=4",
    ]
    with gpu:
        for command in commands:
            gpu.peak = gpu.used
            status, out, error = cli(*command.split())
            assert status == 0, out + error
            assert gpu.peak > gpu.used
        assert measure("train", "fast", Workload(samples=1, steps=1, size=(16, 16)))["seconds_per_image"] > 0


def test_the_dry_run_with_the_largest_network_fits_in_8_gb(gpu, cli):
    gpu.memory = 7e9  # the driver takes the rest
    words = "run --suite mri_noisy --dry-run datasets=[sample] methods=[restormer] training.dataset=sample_photos"
    with gpu:
        status, out, _ = cli(*words.split())
    assert status == 0
    assert "min here" in out
    assert gpu.used < 1e6
