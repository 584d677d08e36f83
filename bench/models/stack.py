"""The chain of convolutions that every network here is made of."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from bench.kernels.stack import Layer, run_stack


class ConvStack(nn.Module):
    """3x3 convolutions with zero padding through ``widths``, with a ReLU after those whose index is in ``relu``.

    The last has no bias. Weights start at zero. An engine may set ``fused`` to a type, to run the stack through
    `bench.kernels.stack` in it; any parameter may then have a leading axis with one entry for each image. An
    ``exact`` stack is never run in reduced precision.
    """

    def __init__(
        self, widths: Sequence[int], relu: Collection[int] = (), bias: bool = True, exact: bool = False
    ) -> None:
        super().__init__()
        self.relu, self.exact = tuple(relu), exact
        self.fused: torch.dtype | None = None
        # Built on the meta device, since Conv2d's own initialisation draws from the global generator.
        self.convs: Any = nn.ModuleList(
            nn.Conv2d(a, b, 3, padding=1, bias=bias and index < len(widths) - 2, device="meta")
            for index, (a, b) in enumerate(pairwise(widths))
        )
        for conv in self.convs:
            for name, parameter in list(conv.named_parameters()):
                setattr(conv, name, nn.Parameter(torch.zeros(parameter.shape)))

    def forward(self, x: Tensor) -> Tensor:
        if self.fused is not None:
            return run_stack(x, [self._layer(index) for index in range(len(self.convs))], self.fused)
        for index, conv in enumerate(self.convs):
            x = conv(x).relu() if index in self.relu else conv(x)
        return x

    def _layer(self, index: int) -> Layer:
        conv = self.convs[index]
        bias, gain = (v if v is None or v.ndim == 2 else v[None] for v in (conv.bias, getattr(conv, "gain", None)))
        return Layer(conv.weight if conv.weight.ndim == 5 else conv.weight[None], bias, gain, index in self.relu)
