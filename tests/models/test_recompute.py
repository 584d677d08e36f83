import numpy as np
import pytest
import torch

import bench
from bench.engine import engine_of
from bench.models.recompute import recomputing
from bench.reconstruction import solver


@pytest.fixture
def kept_bytes():
    """The size of each tensor that autograd keeps outside a recomputed stack."""
    sizes = []
    with torch.autograd.graph.saved_tensors_hooks(lambda kept: sizes.append(kept.nbytes) or kept, lambda kept: kept):
        yield sizes


@pytest.mark.parametrize("engine", ["fast", "plain"])
@pytest.mark.parametrize("name", ["auto", "adaptnet", "gain_tuning"])
def test_recomputing_gives_the_same_image_and_keeps_far_less(images, small_backbone, kept_bytes, name, engine):
    physics, model = bench.CT(32, 12), bench.load_model(small_backbone, engine=engine)
    y, method = physics.measure(images((32, 32), 1)), bench.get_method(name, steps=2)
    expected = method.adapt(model, y, physics).image
    usual = sum(kept_bytes)
    assert engine_of(recomputing(model)).name == engine
    torch.testing.assert_close(method.adapt(recomputing(model), y, physics).image, expected, rtol=0, atol=0)
    assert sum(kept_bytes) - usual < usual / 4


def test_reconstruct_recomputes_a_slice_that_does_not_fit(images, small_backbone, kept_bytes, tmp_path, monkeypatch):
    np.save(tmp_path / "k.npy", np.fft.fft2(images((32, 32), 1)[0, 0].numpy()))
    expected = bench.reconstruct(
        tmp_path / "k.npy", tmp_path / "out.npy", backbone=small_backbone, steps=1, device="cpu"
    )
    usual = sum(kept_bytes)
    monkeypatch.setattr(solver, "CPU_ACTIVATION_BYTES", 2**20)
    image = bench.reconstruct(tmp_path / "k.npy", tmp_path / "out.npy", backbone=small_backbone, steps=1, device="cpu")
    np.testing.assert_array_equal(image, expected)
    assert sum(kept_bytes) - usual < usual / 4


def test_an_image_that_runs_out_of_memory_is_adapted_by_recomputing(images, small_backbone):
    physics, model = bench.CT(32, 12), bench.load_model(small_backbone)
    y, method = physics.measure(images((32, 32), 1)), bench.get_method("bias_tuning", steps=2, draws=1)
    expected, refused = method.adapt(model, y, physics).image, []

    def keep(tensor):
        if tensor.shape[1:] == (32, 32, 32):  # a hidden layer's activations
            refused.append(tensor.shape)
            raise torch.OutOfMemoryError
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda kept: kept):
        assert torch.equal(method.adapt(model, y, physics).image, expected)
    assert len(refused) == 1
