"""A chain of 3x3 convolutions as one autograd node, with each image's own parameters.

`bench.models.stack.ConvStack` is the plain PyTorch version. Here images become groups of one channels-last grouped
convolution, bias and ReLU are fused into it where a kernel exists, gains are folded into the weights, and the backward
pass computes only the gradients that are asked for.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

ONES = [1, 1]


class Layer(NamedTuple):
    """``relu(gain * (conv(x, weight) + bias))``. Each tensor's first axis counts the images, or is 1 if shared."""

    weight: Tensor  # (G, out, in, 3, 3)
    bias: Tensor | None  # (G, out)
    gain: Tensor | None  # (G, out)
    relu: bool


@functools.cache
def _in_onednn(dtype: torch.dtype) -> bool:
    if not torch.backends.mkldnn.is_available():
        return False
    return dtype == torch.float32 or (dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported())


def _convolve(x: Tensor, weight: Tensor, bias: Tensor | None, groups: int, relu: bool) -> Tensor:
    if x.is_cpu and _in_onednn(x.dtype):
        after = "relu" if relu else "none"
        return torch.ops.mkldnn._convolution_pointwise(x, weight, bias, ONES, ONES, ONES, groups, after, [], "")
    out = F.conv2d(x, weight, bias, padding=1, groups=groups)
    return out.relu_() if relu else out


def _convolve_backward(grad: Tensor, x: Tensor, weight: Tensor, groups: int, wanted: int) -> Tensor:
    """The gradient for the input (``wanted`` = 0) or the weight (1)."""
    if weight.shape[:2] == (groups, 1) and x.is_cpu:  # oneDNN's backward kernels are ten times slower for one channel
        if wanted == 0:
            return _convolve(grad, weight.flip(2, 3), None, groups, False)
        patches = F.pad(x, (1, 1, 1, 1)).unfold(2, x.shape[2], 1).unfold(3, x.shape[3], 1)
        return (patches * grad[:, :, None, None]).sum((0, 4, 5))[:, None]
    mask = [wanted == 0, wanted == 1, False]
    return torch.ops.aten.convolution_backward(grad, x, weight, None, ONES, ONES, ONES, False, [0, 0], groups, mask)[
        wanted
    ]


def _fold(layer: Layer) -> Layer:
    """The same layer without a gain."""
    if layer.gain is None:
        return layer
    bias = None if layer.bias is None else layer.bias * layer.gain
    return Layer(layer.weight * layer.gain[..., None, None, None], bias, None, layer.relu)


class _Stack(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, groups: int, relus: Sequence[bool], *tensors: Any) -> Tensor:
        values, weights = [x], []
        for index, relu in enumerate(relus):
            weight, bias, _, _ = _fold(Layer(*tensors[3 * index : 3 * index + 3], relu))  # type: ignore[call-arg]
            weight = weight.expand(groups, -1, -1, -1, -1).flatten(0, 1).to(x.dtype, memory_format=torch.channels_last)
            bias = None if bias is None else bias.expand(groups, -1).flatten().to(x.dtype).contiguous()
            weights.append(weight)
            values.append(_convolve(values[-1], weight, bias, groups, relu))
        ctx.groups, ctx.relus = groups, relus
        ctx.save_for_backward(*values, *weights, *tensors)
        return values[-1]

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        depth, groups, saved = len(ctx.relus), ctx.groups, ctx.saved_tensors
        values, weights, tensors = saved[: depth + 1], saved[depth + 1 : 2 * depth + 1], saved[2 * depth + 1 :]
        wanted = ctx.needs_input_grad[3:]
        grads: list[Tensor | None] = [None] * len(tensors)
        grad = grad.clone(memory_format=torch.channels_last)
        for index in reversed(range(depth)):
            x, out, at = values[index], values[index + 1], 3 * index
            weight, bias, gain = tensors[at : at + 3]
            if ctx.relus[index]:
                torch.ops.aten.threshold_backward.grad_input(grad, out, 0, grad_input=grad)
            if wanted[at]:
                folded = _convolve_backward(grad, x, weights[index], groups, 1).unflatten(0, (groups, -1)).to(weight)
                grads[at] = (folded if gain is None else folded * gain[..., None, None, None]).sum_to_size(weight.shape)
            if wanted[at + 1]:
                folded = grad.sum((0, 2, 3)).view(groups, -1).to(bias)
                grads[at + 1] = (folded if gain is None else folded * gain).sum_to_size(bias.shape)
            if wanted[at + 2]:
                grads[at + 2] = ((grad * out).sum((0, 2, 3)).view(groups, -1).to(gain) / gain).sum_to_size(gain.shape)
            if not (ctx.needs_input_grad[0] or any(wanted[:at])):
                return None, None, None, *grads
            grad = _convolve_backward(grad, x, weights[index], groups, 0)
        return grad, None, None, *grads


def _narrow(layers: list[Layer]) -> list[Layer]:
    """Shrink the width between two layers with no ReLU in between, at either one-channel end of the chain, to 10.

    A layer on one channel is a mix of nine shifts and a constant, so the mix can move into its neighbour's weights.
    Unlike one 5x5 filter, this keeps the zero padding between the two, and so is exact at the border too.
    """
    if len(layers) < 4:
        return layers
    like = layers[0].weight
    shifts = torch.eye(10, dtype=like.dtype, device=like.device)
    taps = shifts[:, :9].reshape(1, 10, 1, 3, 3)
    first, second = _fold(layers[0]), layers[1]
    if first.weight.shape[2] == 1 and not first.relu and first.bias is not None:
        mix = F.pad(first.weight.flatten(2), (0, 1)) + F.pad(first.bias[..., None], (9, 0))
        weight = torch.einsum("gochw,gck->gokhw", second.weight, mix)
        layers = [Layer(taps, shifts[9:], None, False), second._replace(weight=weight), *layers[2:]]
    inner, last = _fold(layers[-2]), layers[-1]
    if last.weight.shape[1] == 1 and not inner.relu:
        mix = F.pad(last.weight[:, 0].flatten(2), (0, 1))
        bias = None if inner.bias is None else torch.einsum("gck,gc->gk", mix, inner.bias)
        inner = Layer(torch.einsum("gck,gcihw->gkihw", mix, inner.weight), bias, None, False)
        layers = [*layers[:-2], inner, last._replace(weight=taps.transpose(1, 2))]
    return layers


def run_stack(x: Tensor, layers: list[Layer], dtype: torch.dtype) -> Tensor:
    """Apply ``layers`` to (B, C, H, W) images, computing in ``dtype``."""
    if x.is_cpu:  # measured to be faster there; cuDNN prefers widths that are multiples of 8
        layers = _narrow(layers)
    tensors = [tensor for layer in layers for tensor in layer[:3]]
    groups = max(len(tensor) for tensor in tensors if tensor is not None)
    grouped = x.reshape(len(x) // groups, -1, *x.shape[2:]).to(dtype, memory_format=torch.channels_last)
    out = _Stack.apply(grouped, groups, [layer.relu for layer in layers], *tensors)
    return out.to(x.dtype).contiguous().view(len(x), -1, *x.shape[2:])
