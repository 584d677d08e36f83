"""Trading time for memory: a network that computes its activations again for the backward pass."""

import copy
from typing import TypeVar

from torch import nn

from bench.models.stack import ConvStack
from bench.models.unrolled import Stage

M = TypeVar("M", bound=nn.Module)


def recomputable(model: nn.Module) -> list[ConvStack]:
    """The stacks whose activations are worth computing again: those of each `Stage` that are not ``exact``."""
    cnns = [stage.cnn for stage in model.modules() if isinstance(stage, Stage)]
    return [cnn for cnn in cnns if isinstance(cnn, ConvStack) and not cnn.exact]


def recomputing(model: M) -> M:
    """A copy of ``model`` with the same outputs and gradients, which holds one `Stage`'s activations at a time."""
    model = copy.deepcopy(model)
    for stack in recomputable(model):
        stack.recomputes = True
    return model
