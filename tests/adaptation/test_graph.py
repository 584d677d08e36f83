"""A CUDA graph replays a fixed list of kernels on fixed memory. These tests do the same to a step on the CPU."""

import contextlib

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

import bench
from bench.adaptation import problem
from bench.registry import method_class, method_summaries

aten = torch.ops.aten
HOST_TRAFFIC = (aten._local_scalar_dense.default, aten.nonzero.default, aten.lift_fresh.default, aten.equal.default)
GRAPHED = [
    (name, options, modality)
    for name, options in [*((name, {}) for name in method_summaries()), ("adaptnet", {"variant": "released"})]
    for modality in ("mri", "ct")
    if "lr" in method_class(name).model_fields
    and modality in method_class(name).modalities
    and name not in ("pnp_ttt", "zs_ssl")
]


class Graph(TorchDispatchMode):
    """Stands in for ``torch.cuda.CUDAGraph``. Capturing has to run the step, so the first replay does nothing."""

    replays = 0

    def __init__(self):
        super().__init__()
        self.calls, self.generators, self.ran = [], [], False

    def register_generator_state(self, generator):
        self.generators.append(generator.initial_seed())

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        assert operator not in HOST_TRAFFIC, f"{operator} cannot be captured"
        if torch.Tag.nondeterministic_seeded in operator.tags:
            assert kwargs["generator"].initial_seed() in self.generators
        result = operator(*args, **kwargs)
        if operator.namespace != "profiler":
            self.calls.append((operator, args, kwargs, result))
        return result

    @torch.no_grad()
    def replay(self):
        Graph.replays += 1
        fresh = {}
        for operator, args, kwargs, result in self.calls if self.ran else ():
            args, kwargs = tree_map_only(torch.Tensor, lambda t: fresh.get(id(t), t), (args, kwargs))
            fresh.update(zip(map(id, tree_leaves(result)), tree_leaves(operator(*args, **kwargs)), strict=True))
        self.ran = True


class Stream:
    def wait_stream(self, other):
        pass


@pytest.mark.parametrize(("name", "options", "modality"), GRAPHED)
def test_replaying_a_captured_step_equals_running_it(images, small_backbone, monkeypatch, name, options, modality):
    method, model = bench.get_method(name, steps=6, **options), bench.load_model(small_backbone, precision="fp32")
    physics = bench.MRI(bench.make_mask("gaussian", (16, 16)), 0.03) if modality == "mri" else bench.CT(16, 8, 1e5)
    x = images((16, 16), 2)

    def adapt():
        scans = (physics.measure(x, seed) for seed in range(100))
        redraw = (lambda: next(scans)) if method.redraws else None
        return method.adapt(model, next(scans), physics, seeds=[0, 1], redraw=redraw, observe=lambda *_: None).image

    eager = adapt()
    fakes = {"CUDAGraph": Graph, "graph": lambda graph, stream: graph, "stream": contextlib.nullcontext}
    for attribute, fake in (fakes | {"Stream": Stream, "current_stream": Stream}).items():
        monkeypatch.setattr(torch.cuda, attribute, fake)
    monkeypatch.setattr(problem, "GRAPH_DEVICES", ("cpu",))
    monkeypatch.setattr(Graph, "replays", 0)
    torch.testing.assert_close(adapt(), eager, atol=1e-6, rtol=0)
    assert Graph.replays == 4
