"""Faster convolutions for any network: reduced precision and channels-last, as far as a first pass allows."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from bench.models.stack import ConvStack

TOLERANCE = 5e-3  # of the output's norm; it costs under 0.03 dB where the network's own error is 6 % of that norm
IMAGE_CHANNELS = 4  # a layer with no more outputs than this is taken to give an image, which the physics may get


class Way(NamedTuple):
    """``dtype`` is what a convolution computes in, and ``features`` the type of what it hands to the next layer."""

    dtype: torch.dtype
    features: torch.dtype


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
def speed_up(network: nn.Module, first_pass: Callable[[], Tensor], dtype: torch.dtype) -> torch.dtype | None:
    """Make the convolutions of ``network`` run in the fastest way in which ``first_pass()`` agrees with plain fp32.

    Returns the type that they now compute in, or None if there was nothing to try.
    """
    convs = _convolutions(network)
    expected = _attempt(first_pass) if convs else None
    if expected is None:
        return None
    for way in _ways(dtype, expected.device):
        for conv in convs:
            conv.forward = functools.partial(_convolve, conv, way)
        output = _attempt(first_pass)
        if output is not None and (output - expected).norm() <= TOLERANCE * expected.norm():
            return way.dtype
        for conv in convs:
            del conv.forward
    return torch.float32
