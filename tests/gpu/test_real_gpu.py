"""What only a real GPU can show. Each test compares it with the CPU."""

import numpy as np
import pytest
import torch

import bench
from bench.engine import Engine
from bench.recipe import Recipe
from bench.training.trainer import Trainer

pytestmark = pytest.mark.cuda


@pytest.mark.parametrize("kernels", ["stock", "cudnn", "triton"])
@pytest.mark.parametrize("name", ["adaptnet", "bias_tuning", "gain_tuning", "full_tuning"])
def test_each_set_of_kernels_gives_the_cpus_result(images, scores, small_backbone, monkeypatch, kernels, name):
    monkeypatch.setenv("BENCH_KERNELS", kernels)
    x, physics = images((45, 38), 3), bench.MRI(bench.make_mask("gaussian", (45, 38)), 0.03)
    method, y, model = bench.get_method(name, steps=12), physics.measure(x), bench.load_model(small_backbone)
    expected = method.adapt(model, y, physics, engine=Engine(name="plain"))
    result = method.adapt(model, y.cuda(), physics)
    np.testing.assert_allclose(scores(result.image, x), scores(expected.image, x), atol=0.05)
    assert kernels in result.notes[0]["kernels"]


def test_training_takes_the_cpus_steps(small_recipe, training_losses):
    on_gpu, on_cpu = (training_losses(small_recipe, torch.device(device)) for device in ("cuda", "cpu"))
    np.testing.assert_allclose(on_gpu, on_cpu, rtol=0.01, atol=1e-3)


def test_plug_and_play_converges_at_true_size(images):
    physics = bench.MRI(bench.make_mask("radial", (256, 256), 0.3))
    y = physics.measure(images((256, 256), 1)).cuda()
    assert bench.get_method("pnp").adapt(bench.load_model("prior_natural"), y, physics).notes[0]["converged"]


def test_a_loss_that_draws_from_other_streams_is_refused_rather_than_frozen():
    physics = bench.MRI(torch.ones(16, 16), 0.1).cuda()
    problem = bench.Problem(torch.ones(1, 2, 16, 16).cuda(), physics, [0], Engine())
    network, other = problem.copy(bench.load_model("brain_noisy"), lambda name: "step" in name), bench.Streams([0], "")
    with pytest.raises(bench.UsageError, match="static=False"):
        problem.fit(network, lambda: bench.losses.range_loss(network, problem.y, physics, other, 1)[0], steps=4, lr=0)


def test_a_run_merges_with_the_cpus(tiny, cli, tmp_path):
    for device in ("cpu", "cuda"):
        assert (tiny(device=device, out=tmp_path / device, steps=6).status == "ok").all()
    assert cli("merge", "cpu", "cuda", "--out", "both")[0] == 0


def test_restormer_trains_at_its_batch_of_eight_within_8_gb():
    recipe, device = Recipe(**bench.get_method("restormer").recipe, dataset="sample_photos"), torch.device("cuda")
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(min(1.0, 7e9 / torch.cuda.get_device_properties(0).total_memory))
    try:
        assert Trainer(recipe, device, Engine()).step(0).isfinite()
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
        torch.cuda.empty_cache()


@pytest.mark.parametrize("name", ["adaptnet", "full_tuning", "ttt"])
def test_a_graph_that_is_kept_gives_what_a_new_one_gives(images, scores, small_backbone, name):
    x, physics = images((45, 38), 2), bench.MRI(bench.make_mask("gaussian", (45, 38)), 0.03)
    method, y, engine = bench.get_method(name, steps=12), physics.measure(x).cuda(), Engine(precision="fp32")
    model = bench.load_model(small_backbone)
    with engine.working(y.device):
        _, second = (method.adapt(model, scan[None], physics, engine=engine).image for scan in y)
    fresh = method.adapt(model, y[1:], physics, engine=engine).image
    np.testing.assert_allclose(scores(second, x[1:]), scores(fresh, x[1:]), atol=0.01)
