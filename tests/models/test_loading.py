import os
import pickle
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import torch
from safetensors.torch import save_file

import bench
from bench.models.checkpoint import read_record
from bench.models.dncnn import operator_norm
from bench.models.zoo import model_path, shipped_models


@pytest.mark.parametrize("name", shipped_models())
def test_shipped_models_load_and_record_their_training(name):
    before = torch.get_rng_state()
    record, model = read_record(model_path(name)), bench.load_model(name)
    assert record.recipe.steps * record.images * record.seconds > 0
    assert record.hardware
    assert (f"warm-started from {record.recipe.start}" if record.recipe.start else "from scratch") in record.summary()
    assert all(parameter.isfinite().all() and not parameter.requires_grad for parameter in model.parameters())
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("name", ["ddssl", "metacs"])
def test_shipped_own_weights_follow_the_recipe_that_their_method_declares(name):
    recipe = read_record(model_path(f"brain_noisy_{name}")).recipe.model_dump()
    assert recipe.items() >= bench.get_method(name).own_training().items()


@pytest.mark.parametrize("name", ["prior_natural", "prior_brain"])
def test_the_priors_true_operator_norms_are_bounded(name):
    model = bench.load_model(name)
    for conv in model.cnn.convs:
        v = torch.randn(1, conv.in_channels, 24, 24, generator=torch.Generator().manual_seed(0))
        for _ in range(100):
            v = torch.conv_transpose2d(torch.conv2d(v / v.norm(), conv.weight, padding=1), conv.weight, padding=1)
        assert v.norm().sqrt() <= model.bound + 0.005
        assert v.norm().sqrt() == pytest.approx(float(operator_norm(conv.weight, 32)), rel=0.03)


def test_pickled_code_is_not_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "model.pkl").write_bytes(pickle.dumps(Touch(), protocol=2))
    with pytest.raises(bench.UsageError, match="not a plain state dict"):
        bench.load_model(tmp_path / "model.pkl")
    assert not (tmp_path / "ran").exists()


def test_damaged_foreign_and_future_checkpoints_are_refused(tmp_path):
    path = tmp_path / "model.safetensors"
    path.write_bytes(model_path("brain_noisy").read_bytes()[:1000])
    with pytest.raises(bench.UsageError, match="not a readable checkpoint"):
        bench.load_model(path)
    for metadata, cause in ((None, "not a plain state dict"), ({"bench": '{"format": 99}'}, "upgrade")):
        save_file({"other": torch.zeros(1)}, path, metadata)
        with pytest.raises(bench.UsageError, match=cause):
            bench.load_model(path)


@pytest.mark.data
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (None, 27.89),
        ("brain_noisy", 29.69),
        ("brain_noiseless", 38.44),
        ("natural_noisy", 29.09),
        ("knee_noisy", 28.74),
        ("adaptnet_release", 31.62),
    ],
)
def test_figures_from_an_independent_implementation(scores, name, expected):
    data = Path(os.environ["BENCH_DATA"])
    files = (data / f"istanet-brain/data/BrainImages_test/brain_test_{n}.png" for n in (10, 12, 14, 16))
    x = torch.tensor(np.stack([np.asarray(PIL.Image.open(file))[32:224, 48:208] for file in files]))[:, None].float()
    x = x / x.amax((2, 3), keepdim=True)
    physics = bench.MRI(bench.make_mask(data / "adaptnet-release/masks/mask2r0.25.mat", (192, 160)))
    model, y = name and bench.load_model(name), physics.measure(x)
    outputs = [bench.get_method("pretrained" if name else "zero_filled").adapt(model, y, physics).image]
    for output in [*outputs, model(y, physics)] if name else outputs:
        assert scores(output, x).mean() == pytest.approx(expected, abs=0.02)


@pytest.mark.data
def test_the_brain_backbone_on_its_test_set(tiny):
    """An independent implementation gets 30.48 dB with the same Gaussian masks, and 30.50 with radial ones of its own.

    How spokes are drawn moves PSNR, so the two-sided radial check uses the mask that AdaptNet's authors released.
    """
    masks = ["gaussian", "radial", "adaptnet_release:mask1s0.25"]
    keys = {"datasets": "brain", "samples": None, "size": None, "precision": "auto", "masks": masks}
    means = tiny(backbones="brain_noisy", methods="pretrained", **keys).groupby("mask").psnr.mean()
    assert means["gaussian"] == pytest.approx(30.48, abs=0.3)
    assert means["adaptnet_release"] == pytest.approx(30.50, abs=0.3)
    assert means["radial"] > 30.50


@pytest.mark.data
def test_the_ct_backbone_beats_fbp(tiny):
    keys = {"suite": "ct_sparse", "datasets": "ct100", "size": None, "precision": "auto", "noise": [1e5, 5e3]}
    means = tiny(backbones="ct", methods=["fbp", "pretrained"], **keys).groupby(["method", "noise"]).psnr.mean()
    gain = means["pretrained"] - means["fbp"]
    assert gain[1e5] >= 8
    assert gain[5e3] >= 12
