"""Choosing the kernels for a chain of layers: on a GPU, the fastest that have proved right on that very card."""

import functools
import importlib.util
import logging
import math
import os
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from bench.errors import unknown
from bench.kernels.graph import seconds_to_replay
from bench.kernels.layer import Kernels, Layer, layers_of, tensors_of
from bench.kernels.stock import run_cudnn, run_stock

STOCK = "stock"
NAMES = (STOCK, "cudnn", "triton")
log = logging.getLogger(__name__)


class Workload(NamedTuple):
    """All that the choice depends on. ``parameters`` has each one's shape and whether it moves, or None."""

    images: torch.Size
    parameters: tuple[tuple[torch.Size, bool] | None, ...]
    relus: tuple[bool, ...]
    dtype: torch.dtype
    device: torch.device

    def example(self) -> tuple[Tensor, list[Layer]]:
        """Random images and layers. The real ones may be zero, which would hide a wrong kernel."""
        generator = torch.Generator().manual_seed(0)

        def draw(shape: torch.Size, moves: bool, mean: float, deviation: float) -> Tensor:
            return (mean + deviation * torch.randn(shape, generator=generator)).to(self.device).requires_grad_(moves)

        def parameter(index: int, shape: torch.Size, moves: bool) -> Tensor:
            weight, bias, gain = (0, math.sqrt(2 / shape[2:].numel())), (0, 0.1), (1, 0.1)
            return draw(shape, moves, *(weight, bias, gain)[index % 3])

        tensors = [None if spec is None else parameter(index, *spec) for index, spec in enumerate(self.parameters)]
        return draw(self.images, True, 0, 1), layers_of(tensors, self.relus)


def _candidates(layers: list[Layer], dtype: torch.dtype) -> dict[str, Kernels]:
    found: dict[str, Kernels] = {STOCK: run_stock}
    if any(layer.relu for layer in layers):
        found["cudnn"] = run_cudnn
    if importlib.util.find_spec("triton"):
        from bench.kernels import triton_stack

        if triton_stack.supports(layers, dtype):
            found["triton"] = triton_stack.run_triton
    return found


def _both_passes(kernels: Kernels, x: Tensor, layers: list[Layer], dtype: torch.dtype) -> list[Tensor]:
    """The output, and the gradients of its energy."""
    moving = [x, *(tensor for tensor in tensors_of(layers) if tensor is not None and tensor.requires_grad)]
    with torch.enable_grad():
        out = kernels(x, layers, dtype)
        return [out.detach(), *torch.autograd.grad(out, moving, out.detach())]


def fastest_right(
    candidates: dict[str, Kernels],
    x: Tensor,
    layers: list[Layer],
    dtype: torch.dtype,
    seconds: Callable[[Callable[[], object]], float] = seconds_to_replay,
) -> str:
    """The name of the fastest candidate that agrees with the stock operators in fp32, in its output and gradients.

    Rounding alone leaves an error, so a candidate may be twice as far off as the stock operators are in ``dtype``.
    """
    exact = _both_passes(run_stock, x, layers, torch.float32)

    def errors(kernels: Kernels) -> Tensor:
        pairs = zip(_both_passes(kernels, x, layers, dtype), exact, strict=True)
        return torch.stack([(got - expected).norm() / expected.norm() for got, expected in pairs])

    allowed = 2 * errors(run_stock) + max(1e-5, torch.finfo(dtype).eps)
    times = {}
    for name, kernels in candidates.items():
        try:
            if (errors(kernels) <= allowed).all():
                times[name] = seconds(functools.partial(_both_passes, kernels, x, layers, dtype))
            else:
                log.info("the %s kernels disagree with fp32", name)
        except torch.OutOfMemoryError:
            raise
        except Exception:  # each library has its own ways to say that it lacks a compiler, or a kernel for this card
            log.info("the %s kernels cannot run", name, exc_info=True)
    log.info("seconds for %s in %s: %s", tuple(x.shape), dtype, times)
    return min(times, key=times.__getitem__, default=STOCK)


@functools.cache
def _chosen(workload: Workload, only: str | None) -> tuple[str, Kernels]:
    if only and only not in NAMES:
        raise unknown("BENCH_KERNELS", only, NAMES)
    x, layers = workload.example()
    candidates = _candidates(layers, workload.dtype)
    tried = {name: kernels for name, kernels in candidates.items() if name == (only or name)}
    if tried.keys() <= {STOCK}:
        return STOCK, run_stock
    # The caller may be recomputing its activations, and the trial's are not among them.
    with torch.autograd.graph.saved_tensors_hooks(Tensor.detach, Tensor.detach):
        name = fastest_right(tried, x, layers, workload.dtype)
    return name, candidates[name]


def choose_kernels(x: Tensor, layers: list[Layer], dtype: torch.dtype) -> tuple[str, Kernels]:
    """The kernels to use, and their name. The trial runs once in a process for each `Workload`.

    The environment variable ``BENCH_KERNELS`` names the only kernels to try.
    """
    if not x.is_cuda or x.dtype != torch.float32:
        return STOCK, run_stock
    parameters = tuple(None if t is None else (t.shape, t.requires_grad) for t in tensors_of(layers))
    workload = Workload(x.shape, parameters, tuple(layer.relu for layer in layers), dtype, x.device)
    return _chosen(workload, os.environ.get("BENCH_KERNELS"))
