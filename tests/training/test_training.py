import dataclasses

import pytest
import torch

import bench
from bench.engine import Engine
from bench.models.checkpoint import read_record
from bench.training.batches import Batch, Batches
from bench.training.loop import train
from bench.training.objectives import OBJECTIVES
from bench.training.recipe import Recipe
from bench.training.trainer import Trainer

CPU, FP32 = torch.device("cpu"), Engine(precision="fp32")
SMALL = {"dataset": "sample_photos", "size": (32, 32), "shape": {"stages": 2, "width": 12}, "steps": 4, "batch": 2}
KINDS = {
    "supervised": {},
    "ddssl": {"objective": "ddssl"},
    "metacs": {"objective": "metacs"},
    "ct": {"physics": "ct", "noise": [1e4], "views": [10]},
    "denoising": {"architecture": "dncnn", "objective": "denoising", "shape": {"depth": 3}, "noise": [0.02]},
}
OWN = {
    "rei": {"widths": [8, 16]},
    "admm_net": {"stages": 2, "width": 8},
    "fista_net": {"stages": 2, "width": 8},
    "gan": {"stages": 2, "width": 8, "depth": 3},
    "restormer": {"width": 8, "blocks": [1, 1, 1, 1], "refinement": 1},
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_run_resumed_after_every_step_equals_a_straight_one(tmp_path, kind):
    recipe, straight, resumed = Recipe(**SMALL | KINDS[kind]), tmp_path / "a.safetensors", tmp_path / "b.safetensors"
    assert train(recipe, straight, CPU, FP32)
    assert [train(recipe, resumed, CPU, FP32, deadline=0) for _ in range(4)] == [False, False, False, True]
    trained = bench.load_model(resumed).state_dict()
    torch.testing.assert_close(trained, bench.load_model(straight).state_dict(), rtol=0, atol=0)
    start = Trainer(recipe, CPU, FP32).model.state_dict()
    assert all((trained[name] - start[name]).abs().max() > 5e-4 for name in start)
    assert read_record(resumed).recipe == recipe
    assert sorted(tmp_path.iterdir()) == [straight, resumed]


@pytest.mark.parametrize("objective", ["supervised", "ddssl", "metacs"])
def test_training_improves_unseen_images(tmp_path, images, scores, objective):
    recipe = Recipe(**SMALL | {"objective": objective, "steps": 80, "lr": 3e-3})
    train(recipe, tmp_path / "m.safetensors", CPU, FP32)
    x, physics = images((32, 32), 2), bench.MRI(bench.make_mask("gaussian", (32, 32)), 0.1)
    y, untrained = physics.measure(x), Trainer(recipe, CPU, FP32).model.requires_grad_(False)
    trained = bench.load_model(tmp_path / "m.safetensors")
    assert scores(trained(y, physics), x).mean() > scores(untrained(y, physics), x).mean() + 0.2


@pytest.mark.parametrize("name", OWN)
def test_a_methods_own_recipe_learns_to_beat_zero_filling(tmp_path, images, scores, name):
    method, path = bench.get_method(name), tmp_path / "m.safetensors"
    train(
        Recipe(**method.recipe | SMALL | {"shape": OWN[name], "patch": None, "noise": [0.3], "steps": 120, "lr": 5e-3}),
        path,
        CPU,
        FP32,
    )
    x, physics = images((33, 31), 2), bench.MRI(bench.make_mask("gaussian", (33, 31)), 0.3)
    y = physics.measure(x)
    assert (
        scores(method.adapt(bench.load_model(path), y, physics).image, x).mean()
        > scores(physics.start(y), x).mean() + 0.3
    )


@pytest.mark.parametrize(
    ("changes", "short"),
    [
        ({}, False),
        ({"steps": 50, "batch": 4}, False),
        ({"steps": 99}, True),
        ({"patch": 64}, True),
        ({"shape": {"width": 8}}, True),
    ],
)
def test_any_saving_on_the_sources_recipe_counts_as_short(changes, short):
    source = {"steps": 100, "batch": 2}
    assert Recipe(**source | changes).falls_short_of(source) == short


def test_each_step_has_fresh_images_masks_and_noise():
    batches = Batches(Recipe(**SMALL))
    first, second = batches[0], batches[1]
    assert torch.equal(first.measure(), batches[0].measure())
    assert not torch.equal(first.x, second.x)
    assert not torch.equal(first.physics.mask, second.physics.mask)
    assert not torch.equal(*first.physics.mask)
    assert len({*first.seeds, *second.seeds}) == 4


@pytest.mark.parametrize("objective", ["ddssl", "metacs", "rei"])
def test_self_supervised_objectives_see_only_the_measurement(monkeypatch, objective):
    trainer = Trainer(Recipe(**SMALL), CPU, FP32)
    batch = trainer.batches[0]
    y = batch.measure()
    monkeypatch.setattr(Batch, "measure", lambda _: y)
    blind = dataclasses.replace(batch, x=batch.x * torch.nan)
    assert torch.equal(OBJECTIVES[objective](trainer.model, batch), OBJECTIVES[objective](trainer.model, blind))


def test_the_command_trains_once_and_never_overwrites_another_model(cli, tmp_path):
    words = ["train", "--like", "knee_noisy", "--out", "m.safetensors", "dataset=sample_photos", "patch=16", "batch=1"]
    assert cli(*words, "steps=2", "fraction=0.5")[0] == 0
    record, content = read_record(tmp_path / "m.safetensors"), (tmp_path / "m.safetensors").read_bytes()
    assert (record.images, record.recipe.steps, record.recipe.ratios) == (4, 2, [0.125, 0.25])
    assert "already trained" in cli(*words, "steps=2", "fraction=0.5")[1]
    assert cli(*words, "steps=3")[0] == 2
    assert (tmp_path / "m.safetensors").read_bytes() == content
