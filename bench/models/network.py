"""What training and the runner ask of every architecture."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.hashing import array_digest, digest
from bench.models.stack import ConvStack
from bench.settings import Settings


class EngineChoice(Settings):
    """Names a `bench.Engine`."""

    name: Literal["fast", "plain", "compiled"] = "fast"
    precision: Literal["auto", "fp32", "bf16"] = "auto"


class Network(nn.Module):
    """``role`` is what a method's ``needs`` names; ``shape`` holds the constructor's arguments."""

    role: ClassVar[str]
    takes_complex_images = False
    default_engine = EngineChoice()  # for a call of ``adapt`` that names none

    def __init__(self, **shape: Any) -> None:
        super().__init__()
        self.shape = shape

    def initialise(self, generator: torch.Generator) -> None:
        """Set the weights that training starts from: Xavier's in a `ConvStack`, and PyTorch's defaults elsewhere."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.set_state(generator.get_state())
            for module in self.modules():
                if isinstance(module, nn.Conv2d | nn.ConvTranspose2d):
                    module.reset_parameters()
        for stack in self.modules():
            if isinstance(stack, ConvStack):
                for conv in stack.convs:
                    nn.init.xavier_normal_(conv.weight, generator=generator)
                    if conv.bias is not None:
                        nn.init.zeros_(conv.bias)
        with torch.no_grad():
            for conv in self.last_layers():
                for parameter in conv.parameters():
                    parameter.mul_(0.1)

    def last_layers(self) -> list[nn.Module]:
        """Those that end a residual branch. They start at a tenth of their scale, so that each branch adds little."""
        return []

    def matrices(self) -> list[nn.Parameter]:
        """The weights that training moves by Muon. Adam moves all others."""
        return []

    def penalty(self) -> Tensor | float:
        """What training adds to its loss to constrain the weights."""
        return 0.0

    def finish(self) -> None:
        """What is left to do after training."""


def padded(network: Callable[[Tensor], Tensor], x: Tensor, multiple: int) -> Tensor:
    """Apply a network whose input's sides must be multiples of a number."""
    height, width = x.shape[2:]
    return network(F.pad(x, (0, -width % multiple, 0, -height % multiple), "replicate"))[..., :height, :width]


def weights_digest(model: nn.Module) -> str:
    """A hash of a network's parameters and buffers, with their names and shapes."""
    tensors = {name: value for name, value in model.state_dict().items() if isinstance(value, Tensor)}

    def content(tensor: Tensor) -> str:
        return array_digest(tensor.cpu().to_dense().contiguous().view(-1).view(torch.uint8).numpy())

    return digest({name: (tuple(tensor.shape), content(tensor)) for name, tensor in tensors.items()})
