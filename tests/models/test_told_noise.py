"""The backbone that is told the noise level."""

import pytest
import torch

import bench
from bench.models.unrolled import Unrolled
from bench.recipe import Recipe


def told(model):
    network = Unrolled(**model.shape, told_noise=True)
    network.load_state_dict(model.state_dict())
    return network.requires_grad_(False)


def scan(x, sigma):
    physics = bench.MRI(bench.make_mask("gaussian", x.shape[2:], 0.3), sigma)
    return physics.measure(x), physics


def test_weights_that_know_one_noise_level_serve_others_once_they_are_told(images, scores):
    x, blind = images((48, 40), 1), bench.load_model("brain_noisy")
    assert torch.equal(told(blind)(*scan(x, 0.1)), blind(*scan(x, 0.1)))
    for sigma in (0.03, 0.2):
        assert scores(told(blind)(*scan(x, sigma)), x) > scores(blind(*scan(x, sigma)), x) + 1


@pytest.mark.parametrize(
    "name", ["auto", "adaptnet", "full_tuning", "bias_tuning", "gain_tuning", "ddssl", "metacs", "ttt", "zs_ssl"]
)
def test_every_method_adapts_it_alike_on_both_engines(images, small_backbone, name):
    model, (y, physics) = told(bench.load_model(small_backbone)), scan(images((20, 16), 1), 0.03)
    method = bench.get_method(name, steps=2)
    engines = bench.Engine(precision="fp32"), bench.Engine(name="plain")
    assert engines[0].suited_to(model).batches
    torch.testing.assert_close(*(method.adapt(model, y, physics, engine=e).image for e in engines), atol=1e-3, rtol=0)


def test_its_checkpoint_remembers_and_no_other_mentions_it(cli, tmp_path):
    words = "train --out m.safetensors dataset=sample_photos patch=16 steps=2 shape.stages=1 shape.told_noise=true"
    assert cli(*words.split(), "noise=[0.03,0.2]")[0] == 0
    assert bench.load_model(tmp_path / "m.safetensors").told_noise
    assert Unrolled(**Recipe().shape).shape == {"stages": 12, "width": 32}


def test_ct_is_refused():
    physics = bench.CT(16, 8)
    with pytest.raises(bench.UsageError, match="told_noise is for MRI"):
        Unrolled(stages=1, told_noise=True)(physics.A(torch.ones(1, 1, 16, 16)), physics)
