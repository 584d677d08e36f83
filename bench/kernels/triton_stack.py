"""A chain of layers on the kernels of `bench.kernels.triton_kernels`, as one autograd node.

Only ReLUs' signs are kept for the backward pass, and those activations that a weight's or a gain's gradient needs.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from bench.kernels import triton_kernels as kernels
from bench.kernels.layer import Layer, layers_of, tensors_of

WIDTH = kernels.WIDTH.value


class Launch(NamedTuple):
    """How a kernel is launched. ``resident`` is how many of its programs a multiprocessor runs at once."""

    block: int
    warps: int
    stages: int
    resident: int = 1

    @property
    def options(self) -> dict[str, int]:
        return {"BLOCK": self.block, "num_warps": self.warps, "num_stages": self.stages, "enable_fp_fusion": True}


SLIDE = Launch(block=64, warps=4, stages=3, resident=3)
WIDEN = Launch(block=128, warps=4, stages=1)
CORRELATE_WIDE = Launch(block=64, warps=4, stages=3, resident=2)
CORRELATE_THIN = Launch(block=128, warps=4, stages=3, resident=4)
FILTER = Launch(block=512, warps=4, stages=1)
START_UP_ROWS = 4  # what a sliding program costs beyond its own rows: two of its neighbours', and loading the weights


class Ending(NamedTuple):
    """What follows a convolution; see `bench.kernels.triton_kernels._finish`. ``summed`` asks for the gradients."""

    bias: Tensor | None = None
    gain: Tensor | None = None
    signs: Tensor | None = None
    kept: Tensor | None = None
    summed: bool = False


@functools.cache
def _multiprocessors(device: torch.device) -> int:
    return torch.cuda.get_device_properties(device).multi_processor_count if device.type == "cuda" else 2


@functools.cache
def _bands(images: int, height: int, width: int, block: int, slots: int) -> tuple[int, int]:
    """The rows in a band and the programs for an image that end soonest, if ``slots`` programs run at once."""

    def programs(rows: int) -> int:
        return math.ceil(math.ceil(height / rows) * width / block)

    def duration(rows: int) -> int:
        return math.ceil(images * programs(rows) / slots) * (rows + START_UP_ROWS)

    rows = min(range(1, height + 1), key=duration)
    return rows, programs(rows)


def _own(*parameters: Tensor | None) -> list[int]:
    return [int(parameter is not None and len(parameter) > 1) for parameter in parameters]


def _convolve(x: Tensor, weight: Tensor, ending: Ending, backward: bool) -> tuple[Tensor, Tensor | None]:
    """The output, and if asked for the (B, 2, WIDTH) sums for the bias's and the gain's gradients."""
    images, height, width, inputs = x.shape
    outputs = weight.shape[2 if backward else 3]
    if inputs == 1:
        kernel, programs, options = kernels.widen, math.ceil(height * width / WIDEN.block), WIDEN.options
    else:
        rows, programs = _bands(images, height, width, SLIDE.block, SLIDE.resident * _multiprocessors(x.device))
        kernel, options = kernels.slide, SLIDE.options | {"rows": rows, "OUTPUTS": outputs}
    out = x.new_empty(images, height, width, outputs, dtype=torch.float32 if outputs == 1 else weight.dtype)
    sums = x.new_empty(images, programs, 2, WIDTH, dtype=torch.float32) if ending.summed else None
    bias, gain, signs, kept, _ = ending
    own = _own(weight, bias, gain)
    kernel[programs, images](
        x, weight, bias, gain, signs, kept, sums, out, height, width, *own, BACKWARD=backward, **options
    )
    return out, None if sums is None else sums.sum(1)


def _weight_gradient(x: Tensor, grad: Tensor, weight: Tensor) -> Tensor:
    images, height, width, inputs = x.shape
    outputs = grad.shape[3]
    launch = CORRELATE_WIDE if inputs == outputs else CORRELATE_THIN
    most_programs = max(1, launch.resident * _multiprocessors(x.device) // images)
    span = launch.block * math.ceil(height * width / most_programs / launch.block)
    programs = math.ceil(height * width / span)
    sums = weight.new_empty(images, programs, 3, 3, inputs, outputs)
    if inputs == outputs:
        kernels.correlate_wide[programs, images](x, grad, sums, height, width, span, **launch.options)
    else:
        thin, wide = (x, grad) if inputs == 1 else (grad, x)
        kernels.correlate_thin[programs, images](thin, wide, sums, height, width, span, inputs > 1, **launch.options)
    return sums.view(len(weight), -1, 3, 3, inputs, outputs).sum(1).permute(0, 4, 3, 1, 2)


class _WideStack(torch.autograd.Function):
    """From one channel through `WIDTH` back to one. The last layer has only a weight."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, dtype: torch.dtype, relus: Sequence[bool], *tensors: Any) -> Tensor:
        moves = layers_of(ctx.needs_input_grad[3:], relus)
        value, inputs, weights, signs = x.permute(0, 2, 3, 1).contiguous(), [], [], []
        for index, (weight, bias, gain, relu) in enumerate(layers_of(tensors, relus)):
            is_needed = moves[index].weight or (index > 0 and moves[index - 1].gain)
            inputs.append(value if is_needed else None)
            by_tap = weight.flatten(3).permute(0, 3, 2, 1)
            weights.append(by_tap.to(dtype, copy=True, memory_format=torch.contiguous_format))
            signs.append(value.new_empty(value.shape[:3], dtype=torch.int32) if relu else None)
            value, _ = _convolve(value, weights[-1], Ending(bias, gain, signs[-1]), backward=False)
        ctx.relus = relus
        ctx.save_for_backward(*inputs, *weights, *signs, *tensors)
        return value.view(x.shape)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        depth, saved, wanted = len(ctx.relus), ctx.saved_tensors, ctx.needs_input_grad[3:]
        inputs, weights, signs = (saved[part * depth : (part + 1) * depth] for part in range(3))
        layers, moves = layers_of(saved[3 * depth :], ctx.relus), layers_of(wanted, ctx.relus)
        grads: list[Tensor | None] = [None] * len(wanted)
        shape, grad = grad.shape, grad.permute(0, 2, 3, 1).contiguous()
        for index in reversed(range(depth)):
            if moves[index].weight:
                grads[3 * index] = _weight_gradient(inputs[index], grad, layers[index].weight)
            if not (ctx.needs_input_grad[0] or any(wanted[: 3 * index])):
                return None, None, None, *grads
            if index == 0:
                break
            before, (_, bias_moves, gain_moves, _) = layers[index - 1], moves[index - 1]
            kept = inputs[index] if gain_moves else None
            ending = Ending(None, before.gain, signs[index - 1], kept, summed=bool(bias_moves or gain_moves))
            grad, sums = _convolve(grad, weights[index], ending, backward=True)
            if bias_moves:
                grads[3 * index - 2] = sums[:, 0].sum_to_size(before.bias.shape)  # type: ignore[index,union-attr]
            if gain_moves:
                grads[3 * index - 1] = (sums[:, 1] / before.gain).sum_to_size(before.gain.shape)  # type: ignore
        grad, _ = _convolve(grad, weights[0], Ending(), backward=True)
        return grad.view(shape), None, None, *grads


def _filter(x: Tensor, weight: Tensor, kept: Tensor | None, backward: bool) -> tuple[Tensor, Tensor | None]:
    images, _, height, width = x.shape
    programs = math.ceil(height * width / FILTER.block)
    out = torch.empty_like(x)
    sums = None if kept is None else x.new_empty(images, programs, 9)
    kernels.filter_plane[programs, images](
        x, weight, kept, sums, out, height, width, *_own(weight), backward, **FILTER.options
    )
    return out, None if sums is None else sums.view(len(weight), -1, 9).sum(1).view(weight.shape)


class _Filter(torch.autograd.Function):
    """One layer from one channel to one, in fp32."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x if ctx.needs_input_grad[1] else None, weight)
        return _filter(x, weight, None, backward=False)[0]

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor | None]:
        x, weight = ctx.saved_tensors
        return _filter(grad.contiguous(), weight, x, backward=True)


def _is_bare(layer: Layer) -> bool:
    return layer.bias is None and layer.gain is None and not layer.relu


def _widths(layers: list[Layer]) -> list[int]:
    return [layers[0].weight.shape[2], *(layer.weight.shape[1] for layer in layers)]


def supports(layers: list[Layer], dtype: torch.dtype) -> bool:
    """Whether these are bare one-channel filters in fp32, or a chain like the backbone's in a reduced type."""
    if set(_widths(layers)) == {1}:
        return dtype == torch.float32 and all(map(_is_bare, layers))
    like_backbone = _widths(layers) == [1, *[WIDTH] * (len(layers) - 1), 1] and _is_bare(layers[-1])
    return like_backbone and dtype.itemsize == 2


def run_triton(x: Tensor, layers: list[Layer], dtype: torch.dtype) -> Tensor:
    """For fp32 images, and layers that it `supports`."""
    if set(_widths(layers)) == {1}:
        for layer in layers:
            x = _Filter.apply(x.contiguous(), layer.weight.contiguous())
        return x
    tensors = [None if tensor is None else tensor.contiguous() for tensor in tensors_of(layers)]
    return _WideStack.apply(x, dtype, [layer.relu for layer in layers], *tensors)
