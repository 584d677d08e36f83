"""Faster convolutions for any network: reduced precision and channels-last, as far as a first pass allows."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from bench.models.remembering import EngineConv
from bench.models.stack import ConvStack

# How far a first pass may be from fp32, as a share of its norm. A fit bears more noise than an answer does.
FIT_TOLERANCE = 3e-2
ANSWER_TOLERANCE = 5e-3  # it costs 0.03 dB where the network's own error is 6 % of that norm
IMAGE_CHANNELS = 4  # a layer with no more outputs than this is taken to give an image, which the physics may get


class Way(NamedTuple):
    """``dtype`` is what a convolution computes in, and ``features`` the type of what it hands to the next layer."""

    dtype: torch.dtype
    features: torch.dtype


class Faster(NamedTuple):
    """``convs`` now compute in ``dtype``, and the first pass was off by the share ``error``."""

    convs: list[nn.Module]
    dtype: torch.dtype
    error: float

    def undo(self) -> None:
        for conv in self.convs:
            vars(conv).pop("forward", None)

    def before_answer(self) -> None:
        """Go back to plain fp32 if the error is too large for an answer."""
        if self.error > ANSWER_TOLERANCE:
            self.undo()


def _ways(dtype: torch.dtype, device: torch.device) -> list[Way]:
    """The fastest first. In fp32, channels-last only pays on a CPU."""
    reduced = [] if dtype == torch.float32 else [Way(dtype, dtype), Way(dtype, torch.float32)]
    return [*reduced, Way(torch.float32, torch.float32)] if device.type == "cpu" else reduced


def _convolve(conv: Any, way: Way, x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    """Stands in for the layer's ``forward``, so its hooks and parametrisations work as before."""
    x = x.to(way.dtype, memory_format=torch.channels_last)
    with torch.autocast(x.device.type, way.dtype, enabled=way.dtype != torch.float32):
        out = type(conv).forward(conv, x, *args, **kwargs)
    return out.float().contiguous() if conv.out_channels <= IMAGE_CHANNELS else out.to(way.features)


def _convolutions(network: nn.Module) -> list[nn.Module]:
    """Those that may be computed in another way."""
    modules = list(network.modules())
    exact = {conv for stack in modules if isinstance(stack, ConvStack) and stack.exact for conv in stack.modules()}
    exact |= {conv for conv in modules if isinstance(conv, EngineConv)}  # the engine has set their precision
    convs = (module for module in modules if isinstance(module, nn.Conv2d | nn.ConvTranspose2d))
    return [conv for conv in convs if conv not in exact and "forward" not in vars(conv) and _is_fp32(conv)]


def _is_fp32(conv: nn.Module) -> bool:
    return all(parameter.dtype == torch.float32 for parameter in conv.parameters())


def _attempt(first_pass: Callable[[], Tensor]) -> Tensor | None:
    """The output, or None if the network cannot run so: its own code may need fp32, or the usual layout."""
    try:
        output = first_pass()
    except torch.OutOfMemoryError:
        raise
    except Exception:
        return None
    return output if isinstance(output, Tensor) and output.dtype == torch.float32 else None


@torch.no_grad()
def speed_up(network: nn.Module, first_pass: Callable[[], Tensor], dtype: torch.dtype) -> Faster | None:
    """Make the convolutions of ``network`` run in the fastest way in which ``first_pass()`` agrees with plain fp32.

    Returns None if there was nothing to try.
    """
    convs = _convolutions(network)
    expected = _attempt(first_pass) if convs else None
    if expected is None:
        return None
    for way in _ways(dtype, expected.device):
        for conv in convs:
            conv.forward = functools.partial(_convolve, conv, way)
        output = _attempt(first_pass)
        error = math.inf if output is None else float((output - expected).norm() / expected.norm())
        faster = Faster(convs, way.dtype, error)
        if error <= FIT_TOLERANCE:
            return faster
        faster.undo()
    return Faster([], torch.float32, 0.0)
