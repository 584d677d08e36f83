"""What trains the backbone `general`: simulated complex scans, several data sets, and Muon."""

import copy

import numpy as np
import pytest
import torch
from PIL import Image

import bench
from bench.engine import Engine
from bench.models.checkpoint import read_record
from bench.recipe import Recipe
from bench.training import simulation
from bench.training.batches import Batches
from bench.training.checks import check_training
from bench.training.loop import train
from bench.training.optimiser import AdamAndMuon
from bench.training.trainer import Trainer

CPU, FP32 = torch.device("cpu"), Engine(precision="fp32")
SMALL = {
    "architecture": "general",
    "shape": {"stages": 2, "widths": [8, 8], "iterations": 2},
    "dataset": "sample_photos",
    "size": (48, 48),
    "patch": 24,
    "batch": 2,
    "masks": ["regular", "variable_density"],
    "ratios": [0.3],
    "noise": [0.03],
}


def simulated(images, seed, **changes):
    magnitudes = list(images((64, 64), 2)[:, 0])
    return simulation.simulated_scans(Recipe(**SMALL | changes), magnitudes, [seed, 99], np.random.default_rng(seed))


def test_a_simulated_scan_is_its_image_under_the_maps_and_the_mask_with_the_recipes_noise(images):
    coil_counts, told = set(), []
    for seed in range(16):
        x, y, physics = simulated(images, seed, patch=48)
        maps, mask = physics.coil_maps.numpy(), physics.mask[:, :1].numpy() != 0
        coil_images = np.fft.ifftshift(maps * (x[:, :1] + 1j * x[:, 1:]).numpy(), (2, 3))
        clean = np.fft.fftshift(np.fft.fft2(coil_images, norm="ortho"), (2, 3))
        measured, mask = (y[:, 0] + 1j * y[:, 1]).numpy(), np.broadcast_to(mask, clean.shape)
        assert not measured[~mask].any()
        assert np.std((measured - clean)[mask]) / 2**0.5 == pytest.approx(0.03, rel=0.08)
        assert mask.mean() == pytest.approx(0.48 if maps.shape[1] == 1 else 0.3, abs=0.015)
        np.testing.assert_allclose(np.linalg.norm(maps, axis=1), 1, atol=1e-5)
        assert x[:, 1].any()
        coil_counts.add(maps.shape[1])
        told += physics.sigma.tolist()
    assert coil_counts == {1, 4, 6, 8}
    assert np.std(np.log(np.array(told) / 0.03)) == pytest.approx(0.3, abs=0.1)


def test_a_patch_keeps_the_images_brightness_however_far_it_is_shrunk():
    rng = np.random.default_rng(0)
    middles = [simulation.complex_image(torch.ones(64, 64), (32, 40), rng)[16, 20].abs() for _ in range(60)]
    assert np.mean(np.log(middles)) == pytest.approx(-0.2, abs=0.12)  # the mean of the shading's logarithm


def test_the_optimiser_is_torchs_muon_on_the_matrices_and_its_adam_on_the_rest():
    ours = torch.nn.Conv2d(3, 4, 3)
    flat, bias = ours.weight.detach().flatten(1).clone(), ours.bias.detach().clone()
    muon = torch.optim.Muon([flat], lr=0.1, weight_decay=0.05, momentum=0.9, adjust_lr_fn="match_rms_adamw")
    adam, both = torch.optim.Adam([bias], lr=0.1), AdamAndMuon([ours.weight], ours.parameters(), lr=0.1)
    for step in range(3):
        both.zero_grad()
        ours(torch.randn(2, 3, 5, 5, generator=torch.Generator().manual_seed(step))).square().sum().backward()
        flat.grad, bias.grad = ours.weight.grad.flatten(1).clone(), ours.bias.grad.clone()
        for optimiser in (both, muon, adam):
            optimiser.step()
    torch.testing.assert_close((ours.weight.flatten(1), ours.bias), (flat, bias))
    both.zero_grad()
    assert ours.weight.grad is ours.bias.grad is None


def test_a_run_resumed_after_every_step_equals_a_straight_one(tmp_path):
    recipe, straight, resumed = Recipe(**SMALL, steps=3), tmp_path / "a.safetensors", tmp_path / "b.safetensors"
    assert train(recipe, straight, CPU, FP32)
    assert [train(recipe, resumed, CPU, FP32, deadline=0) for _ in range(3)] == [False, False, True]
    torch.testing.assert_close(*(bench.load_model(path).state_dict() for path in (straight, resumed)), rtol=0, atol=0)
    assert read_record(resumed).recipe == recipe


def test_training_improves_unseen_images(images):
    trainer = Trainer(Recipe(**SMALL, steps=60, lr=1e-2), CPU, FP32)
    untrained = copy.deepcopy(trainer.model)
    for index in range(60):
        trainer.step(index)
    scans = [simulated(images, seed) for seed in range(4)]
    with torch.no_grad():
        before, after = ([(model(y, p) - x).norm() for x, y, p in scans] for model in (untrained, trainer.model))
    assert 20 * np.log10(np.divide(before, after)).mean() > 0.2


@pytest.fixture
def two_folders(tmp_path):
    """Data sets of images that are white but for a dot, and black but for a dot, in two sizes."""
    for name, level, side in (("white", 255, 32), ("black", 0, 40)):
        (tmp_path / name / "train").mkdir(parents=True)
        (tmp_path / name / "test").mkdir()
        for index, split in enumerate(["train", "train", "test"]):
            pixels = np.full((side, side), level, np.uint8)
            pixels[10 + 4 * index, 10] = 255 - level
            Image.fromarray(pixels).save(tmp_path / name / split / f"{index}.png")
    return str(tmp_path / "white"), str(tmp_path / "black")


def test_a_data_set_that_is_listed_three_times_is_drawn_three_times_as_often(two_folders):
    white, black = two_folders
    batches = Batches(Recipe(dataset=[white, black, white, white], size=(32, 32), batch=16))
    brightness = torch.cat([batches[step].x.mean((1, 2, 3)) for step in range(12)])
    assert (brightness > 0.5).float().mean() == pytest.approx(0.75, abs=0.07)
    assert len(batches.samples) == 4


def test_several_data_sets_need_one_size_unless_complex_patches_are_cut(two_folders):
    with pytest.raises(bench.UsageError, match="need one size"):
        check_training(Recipe(dataset=list(two_folders)))
    recipe = Recipe(**SMALL | {"dataset": list(two_folders), "size": None})
    check_training(recipe)
    assert Batches(recipe)[0].x.shape[:2] == (2, 2)
    with pytest.raises(ValueError, match="is for MRI"):
        Recipe(**SMALL, physics="ct")
