"""A step on one slice of a group is replayed as a graph, on the pretend GPU of conftest.py."""

import pytest
import torch

import bench
from bench.testing import example


@pytest.mark.parametrize(("name", "options"), [("auto", {}), ("adaptnet", {"draws": 1}), ("ttt", {"lr": 1e-4})])
def test_a_group_gives_the_cpus_result(gpu, small_backbone, name, options):
    (_, y, physics), model = example("mri"), bench.load_model(small_backbone, precision="fp32")
    method = bench.get_method(name, steps=5, **options)
    expected = method.adapt(model, y, physics, groups=[0, 0, 0]).image
    with gpu:
        image = method.adapt(model, y.to(gpu.device), physics, groups=[0, 0, 0]).image.cpu()
    torch.testing.assert_close(image, expected, atol=1e-3, rtol=0)
    assert [graph.replays for graph in gpu.graphs] == [3]
