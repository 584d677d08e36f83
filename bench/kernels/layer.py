"""What every set of kernels computes: a chain of 3x3 layers in which each image may have its own parameters."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor


class Layer(NamedTuple):
    """``relu(gain * (conv(x, weight) + bias))``. Each tensor's first axis counts the images, or is 1 if shared."""

    weight: Tensor  # (G, out, in, 3, 3)
    bias: Tensor | None  # (G, out)
    gain: Tensor | None  # (G, out)
    relu: bool


# Applies layers to (B, C, H, W) images, computing in a type.
Kernels = Callable[[Tensor, list[Layer], torch.dtype], Tensor]


def tensors_of(layers: Sequence[Layer]) -> list[Tensor | None]:
    """Each layer's weight, bias and gain in one list, as an autograd function takes them."""
    return [tensor for layer in layers for tensor in (layer.weight, layer.bias, layer.gain)]


def layers_of(tensors: Sequence[Tensor | None], relus: Sequence[bool]) -> list[Layer]:
    """The inverse of `tensors_of`."""
    return [Layer(*tensors[3 * index : 3 * index + 3], relu) for index, relu in enumerate(relus)]  # type: ignore
