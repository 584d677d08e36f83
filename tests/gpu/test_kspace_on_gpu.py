"""The backbone `general` and measured k-space on the pretend GPU of conftest.py, against the CPU."""

from pathlib import Path

import numpy as np
import pytest
import torch

import bench
from bench.engine import Engine
from bench.models import general as general_module
from bench.models.checkpoint import read_record
from bench.models.loading import build
from bench.physics.base import Physics
from bench.recipe import Recipe
from bench.runner.estimate import training_minutes
from bench.testing import example

ADAPTING = ["auto", "adaptnet", "full_tuning", "bias_tuning", "gain_tuning", "ddssl", "metacs", "ttt", "zs_ssl"]
AUTO_STEPS = 8  # on k-space it takes half of them, and the third is the first that is captured


def distance(ours, theirs):
    return float(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs))


@pytest.mark.parametrize("name", ["pretrained", *ADAPTING])
def test_every_method_gives_the_cpus_result(gpu, general, name):
    few = {"steps": AUTO_STEPS if name == "auto" else 4, "draws": 1, "lr": 1e-4}
    fields = type(bench.get_method(name)).model_fields
    method = bench.get_method(name, **{key: value for key, value in few.items() if key in fields})
    (_, y, physics), model = example("sense"), bench.load_model(general, precision="fp32")
    how = {"groups": [0, 0, 1]}  # a group and a lone image
    expected = method.adapt(model, y, physics, **how).image
    with gpu:
        image = method.adapt(model, y.to(gpu.device), physics, **how).image.cpu()
    assert distance(image.numpy(), expected.numpy()) < 1e-3
    assert bool(gpu.graphs) == (name not in ("pretrained", "zs_ssl"))


@pytest.fixture
def reconstruct(kspace_of, general, tmp_path):
    """``reconstruct(out, **keys)``: the images of two slices of three coils, with half of the lines."""
    lines = (np.arange(28) % 2 == 0) | (abs(np.arange(28) - 14) < 6)
    np.save(tmp_path / "k.npy", kspace_of(2) * lines)
    usual = {"backbone": general, "axes": "schw", "precision": "fp32"}
    return lambda out, **keys: bench.reconstruct(tmp_path / "k.npy", tmp_path / f"{out}.npy", **usual | keys)


def test_a_volume_and_its_saved_state_give_the_cpus_images(gpu, reconstruct, tmp_path):
    expected, state = reconstruct("cpu", steps=AUTO_STEPS, device="cpu"), tmp_path / "state.safetensors"
    with gpu:
        fitted, applied = reconstruct("fitted", steps=AUTO_STEPS, save_state=state), reconstruct("applied", state=state)
    assert gpu.graphs
    assert max(distance(fitted, expected), distance(applied, expected)) < 1e-3


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ((Physics, "on", lambda physics, device: physics), "mixes devices"),
        ((general_module, "_smooth_phase", lambda x: torch.ones_like(x[:, :1].cpu()).to(x.device) + 0j), "the host"),
    ],
    ids=["maps left on the host", "a phase from the host"],
)
def test_planted_faults_are_caught(gpu, reconstruct, monkeypatch, fault, said):
    monkeypatch.setattr(*fault)
    with gpu, pytest.raises(AssertionError, match=said):
        reconstruct("faulty", steps=AUTO_STEPS, quiet=True)


def test_the_suite_raw_gives_the_cpus_rows(gpu, raw, general, tmp_path):
    keys = {"methods": ["zero_filled", "pretrained", "auto"], "backbones": [general], "samples": 1, "steps": AUTO_STEPS}
    expected = raw(out=tmp_path / "cpu", **keys)
    with gpu:
        rows = raw(device="auto", **keys)
    assert gpu.graphs
    np.testing.assert_allclose(rows.psnr, expected.psnr, atol=0.02, equal_nan=False)


def test_a_slice_whose_activations_do_not_fit_recomputes_them(gpu):
    (_, y, physics), model = example("sense"), build("general", {"stages": 3, "widths": [32], "iterations": 1})
    model.initialise(torch.Generator().manual_seed(0))
    method, how = bench.get_method("bias_tuning", steps=1, draws=1, null_weight=0), {"engine": Engine(precision="fp32")}

    def adapt():
        return method.adapt(model, y[:1].to(gpu.device), physics.subset([0]), **how).image.cpu()

    with gpu:
        whole = adapt()
        gpu.memory = 0.9 * gpu.peak
        torch.testing.assert_close(adapt(), whole)


def test_a_training_batch_that_does_not_fit_is_taken_in_pieces(gpu, training_losses):
    shape = {"stages": 2, "widths": [8, 8], "iterations": 1}
    recipe = Recipe(architecture="general", shape=shape, dataset="sample_photos", patch=32, steps=2, batch=4)
    with gpu:
        whole = training_losses(recipe, gpu.device)
        gpu.memory = gpu.used + (gpu.peak - gpu.used) / 2
        np.testing.assert_allclose(training_losses(recipe, gpu.device), whole, rtol=1e-3)


def test_train_and_the_estimate_of_its_time_work(gpu, cli):
    words = "train --out m.safetensors architecture=general dataset=sample_photos patch=16 batch=1 steps=2"
    with gpu:
        status, out, error = cli(*words.split(), "shape={stages: 1, widths: [8, 8]}")
        assert status == 0, out + error
        assert gpu.peak > gpu.used
        assert training_minutes(read_record(Path("m.safetensors")).recipe, gpu.device) > 0
