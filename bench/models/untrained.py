"""Networks that are fitted to one scan from a random start. Any parameter may have a leading axis over the images."""

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.models.stack import ConvStack
from bench.streams import Streams

SKIP_WIDTH = 4
FIRST_SKIP = 2  # finer levels have none: through them, a network on a noisy image learns to copy the noise


class _Block(nn.Module):
    """A convolution, normalisation of each image's channels, and a leaky ReLU."""

    per_image = True

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv = ConvStack([inputs, outputs], exact=True)
        self.scale, self.shift = nn.Parameter(torch.ones(outputs, 1, 1)), nn.Parameter(torch.zeros(outputs, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        return F.leaky_relu(torch.addcmul(self.shift, F.group_norm(x, x.shape[1]), self.scale), 0.2)


def _pyramid(size: Sequence[int], levels: int) -> list[tuple[int, int]]:
    """Each level's size, the finest first."""
    return list(zip(*([max(2, math.ceil(side / 2**level)) for level in range(levels)] for side in size), strict=True))


class Decoder(nn.Module):
    """From a coarse code to an image, doubling the size between ``widths``, which run from fine to coarse."""

    def __init__(self, size: tuple[int, int], widths: Sequence[int], skips: Collection[int] = ()) -> None:
        super().__init__()
        *self.sizes, coarsest = _pyramid(size, len(widths))
        self.code_shape = (widths[-1], *coarsest)
        self.blocks = nn.ModuleList(
            _Block(coarse + SKIP_WIDTH * (level in skips), fine)
            for level, (fine, coarse) in enumerate(pairwise(widths))
        )
        self.last = ConvStack([widths[0], 1], exact=True)

    def forward(self, x: Tensor, skips: Mapping[int, Tensor] | None = None) -> Tensor:
        for level in reversed(range(len(self.blocks))):
            x = F.interpolate(x, self.sizes[level], mode="bilinear")
            x = self.blocks[level](torch.cat([x, skips[level]], 1) if skips and level in skips else x)
        return self.last(x)


class SkipNetwork(nn.Module):
    """An encoder and a `Decoder`, with a narrow connection across each coarse level."""

    def __init__(self, size: tuple[int, int], widths: Sequence[int]) -> None:
        super().__init__()
        self.sizes = _pyramid(size, len(widths))[1:]
        inputs = [1, *widths[1:-1]]
        self.skips = nn.ModuleList(_Block(width, SKIP_WIDTH) for width in inputs[FIRST_SKIP:])
        self.downs = nn.ModuleList(_Block(fine, coarse) for fine, coarse in zip(inputs, widths[1:], strict=True))
        self.decoder = Decoder(size, widths, range(FIRST_SKIP, len(inputs)))

    def forward(self, x: Tensor) -> Tensor:
        skips = {}
        for level, (down, size) in enumerate(zip(self.downs, self.sizes, strict=True)):
            if level >= FIRST_SKIP:
                skips[level] = self.skips[level - FIRST_SKIP](x)
            x = down(F.adaptive_avg_pool2d(x, size))
        return self.decoder(x, skips)


def by_image(kernel: Tensor) -> Tensor:
    """A view of a convolution's kernel with a leading axis over the images, which it lacks on the plain engine."""
    return kernel.view(-1, *kernel.shape[-4:])


def random_kernels(network: nn.Module, streams: Streams) -> dict[str, nn.Parameter]:
    """Draw each image's convolution kernels in a `Problem.copy`, at PyTorch's usual scale, and return them by name."""
    kernels = {name: parameter for name, parameter in network.named_parameters() if name.endswith("weight")}
    for kernel in kernels.values():
        values = by_image(kernel.detach())
        values.copy_(streams.normal(values) / math.sqrt(3 * values[0, 0].numel()))
    return kernels
