"""Trading time for memory: a network that computes its activations again for the backward pass."""

import copy
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from bench.engine import ACTIVATIONS_PER_PIXEL, engine_of
from bench.models.stack import ConvStack

M = TypeVar("M", bound=nn.Module)

CPU_ACTIVATION_BYTES = 4 * 2**30  # a CPU that runs out of memory kills the process, and raises nothing


class RecomputedStack(ConvStack):
    """Keeps only its input. Being a class and not a hook, it survives ``copy.deepcopy`` and runs on every engine."""

    def forward(self, x: Tensor) -> Tensor:
        if not torch.is_grad_enabled():
            return super().forward(x)
        # A stack draws no random numbers, and saving the generators' state cannot be part of a CUDA graph.
        return checkpoint(super().forward, x, use_reentrant=False, preserve_rng_state=False)


def recomputing(model: M) -> M:
    """A copy of ``model`` with the same outputs and gradients, which holds one `ConvStack`'s activations at a time."""
    model = copy.deepcopy(model)
    for module in model.modules():
        if type(module) is ConvStack:
            module.__class__ = RecomputedStack
    return model


def activations_fit(model: nn.Module, pixels: int, device: torch.device) -> bool:
    """Whether one image can be adapted without `recomputing`, by the shipped backbone's needs."""
    needed = pixels * ACTIVATIONS_PER_PIXEL * engine_of(model).dtype(device).itemsize
    return needed <= (torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else CPU_ACTIVATION_BYTES)
