"""The chain of convolutions that every network here is made of."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from bench.kernels.choice import choose_kernels
from bench.kernels.layer import Layer


class NeedsSingleImages(Exception):
    """A batch has met something that the kernels would not compute as PyTorch does. `BatchedMethod` starts over."""


def apply_gain(conv: nn.Module, inputs: object, output: Tensor) -> Tensor:
    """The forward hook of a convolution that has a ``gain``. It is the only hook that the kernels know."""
    return output * conv.get_parameter("gain")[..., None, None]


def is_altered(module: nn.Module) -> bool:
    """Whether calling ``module`` may do other than its class's ``forward`` and any gain say."""
    everywhere = torch.nn.modules.module
    return bool(
        "forward" in vars(module)
        or any(hook is not apply_gain for hook in module._forward_hooks.values())
        or module._forward_pre_hooks
        or module._backward_hooks
        or module._backward_pre_hooks
        or everywhere._global_forward_hooks
        or everywhere._global_forward_pre_hooks
        or everywhere._global_backward_hooks
        or everywhere._global_backward_pre_hooks
    )


def _is_plain_convolution(conv: nn.Module) -> bool:
    if type(conv) is not nn.Conv2d or is_altered(conv):
        return False
    geometry = conv.kernel_size, conv.stride, conv.padding, conv.dilation, conv.groups, conv.padding_mode
    return geometry == ((3, 3), (1, 1), (1, 1), (1, 1), 1, "zeros")


class ConvStack(nn.Module):
    """3x3 convolutions with zero padding through ``widths``, with a ReLU after those whose index is in ``relu``.

    The last has no bias. Weights start at zero. An engine may set ``fused`` to a type, to run the stack through
    `bench.kernels` in it; any parameter may then have a leading axis with one entry for each image. An
    ``exact`` stack is never run in reduced precision. ``kernels`` collects the names of the kernels that it ran on.
    With ``recomputes`` it keeps only its input for the backward pass.
    """

    def __init__(
        self, widths: Sequence[int], relu: Collection[int] = (), bias: bool = True, exact: bool = False
    ) -> None:
        super().__init__()
        self.relu, self.exact = tuple(relu), exact
        self.fused: torch.dtype | None = None
        self.recomputes = False
        self.kernels: set[str] = set()
        # Built on the meta device, since Conv2d's own initialisation draws from the global generator.
        self.convs: Any = nn.ModuleList(
            nn.Conv2d(a, b, 3, padding=1, bias=bias and index < len(widths) - 2, device="meta")
            for index, (a, b) in enumerate(pairwise(widths))
        )
        for conv in self.convs:
            for name, parameter in list(conv.named_parameters()):
                setattr(conv, name, nn.Parameter(torch.zeros(parameter.shape)))

    @property
    def fusable(self) -> bool:
        """Whether the kernels compute what its convolutions would."""
        return type(self) is ConvStack and all(map(_is_plain_convolution, self.convs))

    def forward(self, x: Tensor) -> Tensor:
        if self.recomputes and torch.is_grad_enabled():
            # Convolutions draw no random numbers, and saving the generators' state cannot be part of a CUDA graph.
            return checkpoint(self._run, x, use_reentrant=False, preserve_rng_state=False)
        return self._run(x)

    def _run(self, x: Tensor) -> Tensor:
        if self.fused is not None:
            if not self.fusable:
                raise NeedsSingleImages
            layers = [self._layer(index) for index in range(len(self.convs))]
            name, run = choose_kernels(x, layers, self.fused)
            self.kernels.add(name)
            return run(x, layers, self.fused)
        for index, conv in enumerate(self.convs):
            x = conv(x).relu() if index in self.relu else conv(x)
        return x

    def _layer(self, index: int) -> Layer:
        conv = self.convs[index]
        gain = conv.gain if conv._forward_hooks else None
        bias, gain = (v if v is None or v.ndim == 2 else v[None] for v in (conv.bias, gain))
        return Layer(conv.weight if conv.weight.ndim == 5 else conv.weight[None], bias, gain, index in self.relu)
