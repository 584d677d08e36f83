"""A chain of layers on PyTorch's own convolutions, as one autograd node.

Images with their own weights become groups of one channels-last grouped convolution. Bias and ReLU are fused into it
where a kernel exists, gains are folded into the weights, and the backward pass computes only the gradients that are
asked for.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.kernels.layer import Layer, layers_of, tensors_of

ONES = [1, 1]

Convolve = Callable[[Tensor, Tensor, Tensor | None, int, bool], Tensor]


@functools.cache
def _in_onednn(dtype: torch.dtype) -> bool:
    if not torch.backends.mkldnn.is_available():
        return False
    return dtype == torch.float32 or (dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported())


def _patches(x: Tensor) -> Tensor:
    """The nine shifts of each channel of (B, C, H, W) images, as (B, C, 9, H * W)."""
    shifted = F.pad(x.contiguous(), (1, 1, 1, 1)).unfold(2, x.shape[2], 1).unfold(3, x.shape[3], 1)
    return shifted.reshape(*x.shape[:2], 9, -1)


def _convolve(x: Tensor, weight: Tensor, bias: Tensor | None, groups: int, relu: bool) -> Tensor:
    if x.is_cpu and weight.shape[:2] == (1, 1):  # for a single filter, calling oneDNN costs more than the arithmetic
        out = (weight.reshape(1, 9) @ _patches(x)).view(x.shape)
        out = out if bias is None else out.add_(bias)
    elif x.is_cpu and _in_onednn(x.dtype):
        after = "relu" if relu else "none"
        return torch.ops.mkldnn._convolution_pointwise(x, weight, bias, ONES, ONES, ONES, groups, after, [], "")
    else:
        out = F.conv2d(x, weight, bias, padding=1, groups=groups)
    return out.relu_() if relu else out


def _convolve_in_cudnn(x: Tensor, weight: Tensor, bias: Tensor | None, groups: int, relu: bool) -> Tensor:
    if relu:
        return torch.cudnn_convolution_relu(x, weight, bias, ONES, ONES, ONES, groups)
    return _convolve(x, weight, bias, groups, relu)


def _convolve_backward(grad: Tensor, x: Tensor, weight: Tensor, groups: int, wanted: int) -> Tensor:
    """The gradient for the input (``wanted`` = 0) or the weight (1)."""
    if weight.shape[:2] == (groups, 1) and x.is_cpu:  # oneDNN's backward kernels are ten times slower for one channel
        if wanted == 0:
            return _convolve(grad, weight.flip(2, 3), None, groups, False)
        return (_patches(x) @ grad.flatten(2)[..., None]).sum(0).view(weight.shape)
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


def _operands(layer: Layer, groups: int, dtype: torch.dtype) -> tuple[Tensor, Tensor | None]:
    """The weight and the bias of the grouped convolution."""
    weight, bias, _, _ = _fold(layer)
    weight = weight.expand(groups, -1, -1, -1, -1).flatten(0, 1).to(dtype, memory_format=torch.channels_last)
    return weight, None if bias is None else bias.expand(groups, -1).flatten().to(dtype).contiguous()


class _Stack(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, convolve: Convolve, groups: int, relus: Sequence[bool], *tensors: Any) -> Tensor:
        values, operands = [x], [_operands(layer, groups, x.dtype) for layer in layers_of(tensors, relus)]
        for (weight, bias), relu in zip(operands, relus, strict=True):
            values.append(convolve(values[-1], weight, bias, groups, relu))
        weights = [weight for weight, _ in operands]
        ctx.groups, ctx.relus = groups, relus
        ctx.save_for_backward(*values, *weights, *tensors)
        return values[-1]

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        depth, groups, saved = len(ctx.relus), ctx.groups, ctx.saved_tensors
        values, weights, tensors = saved[: depth + 1], saved[depth + 1 : 2 * depth + 1], saved[2 * depth + 1 :]
        wanted = ctx.needs_input_grad[4:]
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
                return None, None, None, None, *grads
            grad = _convolve_backward(grad, x, weights[index], groups, 0)
        return grad, None, None, None, *grads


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


def _in_groups(x: Tensor, layers: list[Layer], dtype: torch.dtype, convolve: Convolve) -> Tensor:
    tensors = tensors_of(layers)
    groups = max(len(tensor) for tensor in tensors if tensor is not None)
    out = x.reshape(len(x) // groups, -1, *x.shape[2:]).to(dtype, memory_format=torch.channels_last)
    if torch.is_grad_enabled():
        out = _Stack.apply(out, convolve, groups, [layer.relu for layer in layers], *tensors)
    else:  # nothing is kept, so each layer writes to memory that is still in the cache
        operands = [_operands(layer, groups, dtype) for layer in layers]
        for (weight, bias), layer in zip(operands, layers, strict=True):
            out = convolve(out, weight, bias, groups, layer.relu)
    return out.to(x.dtype).contiguous().view(len(x), -1, *x.shape[2:])


def _as_one_batch(x: Tensor, layers: list[Layer], dtype: torch.dtype) -> Tensor:
    """For shared weights, which a GPU convolves far faster as a batch than as groups."""
    out = x.to(dtype, memory_format=torch.channels_last)
    for weight, bias, gain, relu in layers:
        out = F.conv2d(out, weight[0].to(dtype, memory_format=torch.channels_last), padding=1)
        if bias is not None:
            out = out + bias.to(dtype)[..., None, None]
        if gain is not None:  # a gain near 1 would lose its small changes in a reduced type
            out = torch.addcmul(out, out, (gain - 1).to(dtype)[..., None, None])
        if relu:
            out = out.relu_()
    return out.to(x.dtype).contiguous()


def run_stock(x: Tensor, layers: list[Layer], dtype: torch.dtype) -> Tensor:
    """On any device."""
    if x.is_cpu:  # narrowing was measured to be faster there; cuDNN prefers widths that are multiples of 8
        return _in_groups(x, _narrow(layers), dtype, _convolve)
    if all(len(layer.weight) == 1 for layer in layers):
        return _as_one_batch(x, layers, dtype)
    return _in_groups(x, layers, dtype, _convolve)


def run_cudnn(x: Tensor, layers: list[Layer], dtype: torch.dtype) -> Tensor:
    """With cuDNN's kernel for a convolution, its bias and its ReLU. That has one bias for each group."""
    return _in_groups(x, layers, dtype, _convolve_in_cudnn)
