"""A pretend GPU, so that the code for a second device runs, with real numbers, where there is none.

Its tensors are on PyTorch's ``meta`` device, and their values lie in CPU memory that only this file can reach. It
enforces CUDA's rules, rounds convolutions as TF32 does, counts its memory, and replays graphs on fixed memory.
"""

import contextlib
import importlib
import math
import sys
import weakref
from unittest import mock

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only

from bench import devices
from bench.engine import Engine
from bench.kernels import graph
from bench.models.checkpoint import Record, write_checkpoint
from bench.models.loading import build
from bench.recipe import FITTING, Recipe
from bench.runner import estimate
from bench.training.trainer import Trainer

aten = torch.ops.aten
DEVICE, HOST = torch.device("meta"), torch.device("cpu")
COPIES = (aten._to_copy.default, aten.copy_.default, aten.index.Tensor)  # these may take tensors of both devices
READS = (aten._local_scalar_dense.default, aten.nonzero.default, aten.equal.default, aten.is_nonzero.default)
ROUNDED_OPERANDS = {aten.convolution.default: 2, aten.convolution_backward.default: 3}
CHOOSING_MODULES = ("bench.runner.run", "bench.cli.train", "bench.speed.cases", "bench.reconstruction.solver")
SHAPES = {
    "unrolled": {"stages": 2},
    "general": {"stages": 2, "widths": [8, 8], "iterations": 1},
    "dncnn": {"depth": 3},
    "unet": {"widths": [4, 8]},
    "restormer": {"width": 8, "blocks": [1, 1, 1, 1], "refinement": 1},
    "admm_net": {"stages": 2, "width": 8},
    "fista_net": {"stages": 2, "width": 8},
    "splitting": {"stages": 2, "width": 8, "depth": 3},
    "score": {"widths": [4, 4, 4, 4], "blocks": 1},
}
RECIPES = [{"architecture": name, "objective": objective} for name in FITTING for objective in FITTING[name]]
RECIPES.append({"architecture": "unrolled", "physics": "ct", "noise": [1e4, 1e5], "views": [10]})


class DeviceFault(AssertionError):
    """What a real GPU would refuse, or get wrong in silence."""


def _view_of(storage, like):
    view = torch.empty(0, dtype=like.dtype, device=storage.device)
    view.set_(storage, like.storage_offset(), like.shape, like.stride())
    torch._C._set_conj(view, like.is_conj())
    torch._C._set_neg(view, like.is_neg())
    return view


def _as_tf32(tensor):
    """Keep 10 of the mantissa's 23 bits."""
    return ((tensor.view(torch.int32) + 0x1000) & -0x2000).view(torch.float32)


class Graph:
    """Stands in for ``torch.cuda.CUDAGraph``. Here capturing runs the step, so the first replay has nothing to do."""

    def __init__(self):
        self.calls, self.replays = [], 0

    def replay(self):
        self.replays += 1
        with torch.no_grad(), _disable_current_modes():
            for operator, args, kwargs, results in self.calls if self.replays > 1 else ():
                for old, new in zip(tree_leaves(results), tree_leaves(operator(*args, **kwargs)), strict=True):
                    if isinstance(old, torch.Tensor) and old is not new:
                        old.copy_(new)


class PretendGPU(TorchDispatchMode):
    device = DEVICE

    def __init__(self):
        super().__init__()
        self.graphs, self.capturing = [], None
        self.memory, self.used, self.peak = math.inf, 0, 0

    @contextlib.contextmanager
    def capture(self, graph, *_, **__):
        self.graphs.append(graph)
        self.capturing = graph
        try:
            yield
        finally:
            self.capturing = None

    def _release(self, size):
        self.used -= size

    def _back(self, storage, values):
        """Give a storage of the device its values, and count them."""
        if self.used + storage.nbytes() > self.memory:
            raise torch.OutOfMemoryError("the pretend GPU is full")
        storage.values = values
        self.used += storage.nbytes()
        self.peak = max(self.peak, self.used)
        weakref.finalize(storage, self._release, storage.nbytes())

    def _values(self, tensor):
        if not tensor.is_meta:
            return tensor
        if tensor.layout != torch.strided:
            return tensor.sparse_values
        storage = tensor.untyped_storage()
        if not hasattr(storage, "values"):
            self._back(storage, torch.UntypedStorage(storage.nbytes()))
        return _view_of(storage.values, tensor)

    def _on_device(self, values, known):
        """``known`` has the device's storages by their values, so that a view stays a view."""
        if values.layout != torch.strided:
            tensor = values.to(DEVICE)
            tensor.sparse_values = values
            return tensor
        storage = known.get(values.untyped_storage()._cdata)
        if storage is None:
            storage = torch.UntypedStorage(values.untyped_storage().nbytes(), device=DEVICE)
            self._back(storage, values.untyped_storage())
        return _view_of(storage, values)

    def _check(self, operator, args, kwargs, tensors):
        on_host = [tensor for tensor in tensors if not tensor.is_meta]
        if kwargs.get("generator") is not None:
            raise DeviceFault(f"{operator} draws on the device from the host's generator")
        if operator not in COPIES and any(tensor.ndim for tensor in on_host):
            raise DeviceFault(f"{operator} mixes devices")
        if self.capturing and (operator in READS or on_host or kwargs.get("device") == HOST):
            raise DeviceFault(f"{operator} needs the host during a capture")
        if self.capturing and torch.Tag.nondeterministic_seeded in operator.tags:
            raise DeviceFault(f"{operator} draws from the global generator")
        for parameter, grad in zip(*args[:2], strict=True) if "_fused_" in str(operator) else ():
            if parameter.squeeze().stride() != grad.squeeze().stride():
                raise DeviceFault("a fused optimiser needs each gradient laid out as its parameter")

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        """PyTorch ignores lazy conjugates in here unless told not to, and ``pinv`` and others make their own."""
        heeding, keys = torch._C._SetExcludeDispatchKeyGuard, torch._C.DispatchKey
        with heeding(keys.Conjugate, False), heeding(keys.Negative, False):
            return self._run(operator, args, dict(kwargs or {}))

    def _run(self, operator, args, kwargs):
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        target, on_device = kwargs.get("device"), [tensor for tensor in tensors if tensor.is_meta]
        if not (on_device or target == DEVICE) or operator is aten.set_.source_Storage_storage_offset:
            return operator(*args, **kwargs)
        self._check(operator, args, kwargs, tensors)
        values = {id(tensor): self._values(tensor) for tensor in tensors}
        args, kwargs = tree_map_only(torch.Tensor, lambda tensor: values[id(tensor)], (args, kwargs))
        if target == DEVICE:
            kwargs["device"] = HOST
        if operator in ROUNDED_OPERANDS and torch.backends.cudnn.allow_tf32 and args[0].dtype == torch.float32:
            count = ROUNDED_OPERANDS[operator]
            args = (*map(_as_tf32, args[:count]), *args[count:])
        results = operator(*args, **kwargs)
        if target == HOST:
            return results
        given = {} if operator.is_view else {id(values[id(tensor)]): tensor for tensor in tensors}
        storages = [tensor.untyped_storage() for tensor in on_device if tensor.layout == torch.strided]
        known = {storage.values._cdata: storage for storage in storages}
        if self.capturing and not operator.is_view and operator is not aten._unsafe_view.default:
            self.capturing.calls.append((operator, args, kwargs, results))
        return tree_map_only(
            torch.Tensor, lambda r: given[id(r)] if id(r) in given else self._on_device(r, known), results
        )


def _let_values_through(patch):
    """PyTorch knows that ``meta`` has no values, and drops them in these calls."""
    index, tolist = torch.Tensor.__getitem__, torch.Tensor.tolist

    def by_tensors(tensor, key):
        parts = key if isinstance(key, tuple) else (key,)
        return index(tensor, tuple(torch.tensor(p).to(tensor.device) if isinstance(p, list) else p for p in parts))

    patch.setattr(torch.Tensor, "__getitem__", by_tensors)
    patch.setattr(torch.Tensor, "tolist", lambda tensor: tolist(tensor.cpu()))
    patch.setattr(torch.Tensor, "new_tensor", lambda like, data: torch.tensor(data, dtype=like.dtype).to(like.device))
    for name in ("torch.optim.adam", "torch.optim.sgd"):
        patch.setattr(sys.modules[name], "_device_dtype_check_for_fused", lambda *_, **__: None)
    patch.setattr(torch.nn.utils.clip_grad, "_device_has_foreach_support", lambda device: True)


def _choose(name="auto"):
    return HOST if str(name) == "cpu" else DEVICE


@pytest.fixture
def gpu(monkeypatch):
    """The pretend GPU, which every command now chooses. It works inside ``with gpu:``."""
    pretend, choose_device = PretendGPU(), devices.choose_device
    for name in CHOOSING_MODULES:
        importlib.import_module(name)
    for name, module in list(sys.modules.items()):
        if name.startswith("bench") and vars(module).get("choose_device") is choose_device:
            monkeypatch.setattr(module, "choose_device", _choose)
    monkeypatch.setattr(graph, "GRAPH_DEVICES", (DEVICE.type,))
    monkeypatch.setitem(estimate.TIMED_SIDE, DEVICE.type, estimate.TIMED_SIDE["cuda"])
    monkeypatch.setattr(torch.cuda, "CUDAGraph", Graph)
    monkeypatch.setattr(torch.cuda, "graph", pretend.capture)
    monkeypatch.setattr(torch.cuda, "stream", contextlib.nullcontext)
    for name in ("Stream", "current_stream", "graph_pool_handle"):
        monkeypatch.setattr(torch.cuda, name, mock.MagicMock())
    _let_values_through(monkeypatch)
    return pretend


@pytest.fixture(params=RECIPES, ids=lambda changes: "-".join(map(str, changes.values())))
def small_recipe(request):
    """Each architecture under each of its objectives, and CT at two doses."""
    shape = SHAPES[request.param["architecture"]]
    steps = 10 if "noise" in request.param else 5
    return Recipe(dataset="sample_photos", size=(24, 24), shape=shape, steps=steps, batch=2, **request.param)


@pytest.fixture(scope="session")
def general(tmp_path_factory):
    """The path of a small network of the architecture `general`, in which every layer has an effect."""
    model, generator = build("general", SHAPES["general"]), torch.Generator().manual_seed(0)
    for weight in model.unet.parameters():
        torch.nn.init.normal_(weight, std=0.05, generator=generator)
    path = tmp_path_factory.mktemp("weights") / "general.safetensors"
    write_checkpoint(path, model, Record(architecture="general", shape=model.shape))
    return path


@pytest.fixture
def training_losses():
    """``training_losses(recipe, device)``: the loss at each step, in fp32."""

    def train(recipe, device):
        engine = Engine(precision="fp32")
        trainer = Trainer(recipe, device, engine)
        with engine.working(device):
            return [float(trainer.step(index)) for index in range(recipe.steps)]

    return train
