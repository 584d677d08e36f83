"""A small U-Net that is called many times in a row, and takes up its own features from the call before."""

import functools
from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

Memory = list[Tensor]  # the features at each level, the finest first; empty before the first call


class EngineConv(nn.Conv2d):
    """A convolution that is ready for the fast engine.

    It computes in ``computes_in``, which the engine sets. Its parameters may have a leading axis over the images.
    """

    per_image = True
    computes_in = torch.float32

    def forward(self, x: Tensor) -> Tensor:
        x = x.to(self.computes_in, memory_format=torch.channels_last)
        weight = self.weight.to(x.dtype)
        bias = None if self.bias is None else self.bias.to(x.dtype)
        convolve = functools.partial(F.conv2d, stride=self.stride, padding=self.padding)
        if weight.ndim == 4 and (bias is None or bias.ndim == 1):
            return convolve(x, weight, bias)
        weights = weight.expand(len(x), -1, -1, -1, -1)
        biases = [None] * len(x) if bias is None else bias.expand(len(x), -1)
        outputs = [convolve(*each) for each in zip(x.split(1), weights, biases, strict=True)]
        return torch.cat(outputs) if len(x) > 1 else outputs[0]


class Block(nn.Module):
    """``x + second(relu(first(x)))``."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = EngineConv(width, width, 3, padding=1)
        self.second = EngineConv(width, width, 3, padding=1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x).relu_()).add_(x)


class Recall(nn.Module):
    """Adds a learned share of each remembered channel to the present one."""

    per_image = True

    def __init__(self, width: int) -> None:
        super().__init__()
        self.share = nn.Parameter(torch.full((width,), 0.25))

    def forward(self, x: Tensor, remembered: Tensor) -> Tensor:
        return torch.addcmul(x, remembered, self.share[..., None, None].to(x.dtype))


class RememberingUNet(nn.Module):
    """Each of ``widths`` is a level of half the size of the one before, with a block on the way down and one up.

    With ``recomputes`` it keeps only its inputs for the backward pass.
    """

    recomputes = False

    def __init__(self, inputs: int, outputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.head = EngineConv(inputs, widths[0], 3, padding=1)
        self.tail = EngineConv(widths[0], outputs, 3, padding=1, bias=False)
        self.recalls = nn.ModuleList(map(Recall, widths))
        self.descending, self.ascending = nn.ModuleList(map(Block, widths)), nn.ModuleList(map(Block, widths))
        self.downs = nn.ModuleList(EngineConv(a, b, 2, stride=2, bias=False) for a, b in pairwise(widths))
        self.ups = nn.ModuleList(EngineConv(b, 4 * a, 1, bias=False) for a, b in pairwise(widths))

    def forward(self, x: Tensor, memory: Memory) -> tuple[Tensor, Memory]:
        """The output in fp32, and the memory for the next call."""
        if self.recomputes and torch.is_grad_enabled():
            return checkpoint(self._run, x, memory, use_reentrant=False, preserve_rng_state=False)
        return self._run(x, memory)

    def _run(self, x: Tensor, memory: Memory) -> tuple[Tensor, Memory]:
        (height, width), multiple = x.shape[2:], 2 ** len(self.downs)
        if height % multiple or width % multiple:
            x = F.pad(x, (0, -width % multiple, 0, -height % multiple), "replicate")
        levels = []
        for level, enter in enumerate([self.head, *self.downs]):
            x = enter(x)
            if memory:
                x = self.recalls[level](x, memory[level])
            x = self.descending[level](x)
            levels.append(x)
        for level in reversed(range(len(levels))):
            if level < len(self.ups):
                x = _add_unfolded(levels[level], self.ups[level](x))
            x = levels[level] = self.ascending[level](x)
        return self.tail(x)[..., :height, :width].to(torch.float32, memory_format=torch.contiguous_format), levels

    def last_layers(self) -> list[nn.Module]:
        """Those that end a residual branch."""
        return [self.tail, *(block.second for block in self.modules() if isinstance(block, Block))]

    def matrices(self) -> list[nn.Parameter]:
        """The weights from features to features."""
        inner = [conv for conv in self.modules() if isinstance(conv, EngineConv) and conv not in (self.head, self.tail)]
        return [conv.get_parameter("weight") for conv in inner]


def _add_unfolded(fine: Tensor, coarse: Tensor) -> Tensor:
    """``fine`` plus ``coarse``, whose channels hold 2x2 pixels of it. Channels-last tensors are not copied for this."""
    images, channels, height, width = fine.shape
    squares = fine.permute(0, 2, 3, 1).reshape(images, height // 2, 2, width // 2, 2 * channels)
    added = coarse.permute(0, 2, 3, 1).unflatten(3, (2, 2 * channels)).transpose(2, 3)
    return (squares + added).reshape(images, height, width, channels).permute(0, 3, 1, 2)
