"""Trading time for memory: a network that computes its activations again for the backward pass."""

import copy

from torch import nn

from bench.models.remembering import RememberingUNet
from bench.models.stack import ConvStack
from bench.models.unrolled import Stage


def recomputable(model: nn.Module) -> list[ConvStack | RememberingUNet]:
    """The parts whose activations are worth computing again: a U-Net, or each `Stage`'s stack unless it is exact."""
    cnns = [stage.cnn for stage in model.modules() if isinstance(stage, Stage)]
    unets = [part for part in model.modules() if isinstance(part, RememberingUNet)]
    return [*(cnn for cnn in cnns if isinstance(cnn, ConvStack) and not cnn.exact), *unets]


def recomputing[M: nn.Module](model: M) -> M:
    """A copy of ``model`` with the same outputs and gradients, which holds one `Stage`'s activations at a time."""
    model = copy.deepcopy(model)
    for stack in recomputable(model):
        stack.recomputes = True
    return model
