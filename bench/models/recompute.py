"""Trading time for memory: a network that computes its activations again for the backward pass."""

import copy
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from bench.models.stack import ConvStack
from bench.models.unrolled import Stage

M = TypeVar("M", bound=nn.Module)


class Recomputed(nn.Module):
    """Runs ``inner`` and keeps only its input. Being a module and no hook, it can be copied and runs on any engine."""

    def __init__(self, inner: nn.Module) -> None:
        super().__init__()
        self.inner = inner

    def forward(self, x: Tensor) -> Tensor:
        if not torch.is_grad_enabled():
            return self.inner(x)
        # Convolutions draw no random numbers, and saving the generators' state cannot be part of a CUDA graph.
        return checkpoint(self.inner, x, use_reentrant=False, preserve_rng_state=False)


def recomputing(model: M) -> M:
    """A copy of ``model`` with the same outputs and gradients, which holds one `Stage`'s activations at a time."""
    model = copy.deepcopy(model)
    for stage in list(model.modules()):
        if isinstance(stage, Stage) and isinstance(stage.cnn, ConvStack):
            stage.cnn = Recomputed(stage.cnn)  # type: ignore[assignment]
    return model
