"""How networks are computed. Engines differ only here, below the methods."""

import copy
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal, TypeVar

import torch
from torch import Tensor, nn

from bench.errors import Settings, UsageError
from bench.kernels.heap import retained_heap
from bench.models.stack import ConvStack

M = TypeVar("M", bound=nn.Module)

CPU_BATCH_PIXELS = 20_000  # more than this overflows the cache and gains nothing
ACTIVATIONS_PER_PIXEL = 3 * 12 * 8 * 32  # two passes of the backbone are kept for a step; the third is headroom


class Engine(Settings):
    """``plain``: one image at a time, eager fp32. ``compiled``: the same under autocast and ``torch.compile``.
    ``fast``: whole batches through `bench.kernels`.

    ``precision="auto"`` is bf16 where the hardware has it, else fp32. Parameters, optimiser state, images and physics
    are always fp32.
    """

    name: Literal["fast", "plain", "compiled"] = "fast"
    precision: Literal["auto", "fp32", "bf16"] = "auto"

    def dtype(self, device: torch.device) -> torch.dtype:
        """The type that convolutions run in."""
        if self.name == "plain" or self.precision == "fp32":
            return torch.float32
        if self.precision == "bf16":
            return torch.bfloat16
        if device.type == "cuda":
            native = torch.cuda.get_device_capability(device)[0] >= 8
        else:
            native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
        return torch.bfloat16 if native else torch.float32

    def batch_size(self, pixels: int, device: torch.device) -> int:
        """How many images of this many pixels to adapt at once."""
        if self.name != "fast":
            return 1
        if device.type != "cuda":
            return max(1, CPU_BATCH_PIXELS // pixels)
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        free = torch.cuda.mem_get_info(device)[0] + cached
        return max(1, free // (pixels * ACTIVATIONS_PER_PIXEL * self.dtype(device).itemsize))

    def working(self, device: torch.device) -> AbstractContextManager[Any]:
        """The context to run a loop of steps in."""
        if device.type == "cuda":
            return torch.cuda.device(device)
        return retained_heap() if self.name == "fast" else nullcontext()

    def prepare(self, network: M, device: torch.device) -> M:
        """A private copy of ``network`` that runs on this engine."""
        network, dtype = copy.deepcopy(network).to(device), self.dtype(device)
        for stack in network.modules():
            if isinstance(stack, ConvStack):
                if self.name == "fast":
                    stack.fused = torch.float32 if stack.exact else dtype
                elif self.name == "compiled" and not stack.exact:
                    stack.forward = _under_autocast(stack.forward, device, dtype)  # type: ignore[assignment]
        if self.name == "compiled":
            network.compile()
        return network


def _under_autocast(
    forward: Callable[[Tensor], Tensor], device: torch.device, dtype: torch.dtype
) -> Callable[[Tensor], Tensor]:
    def run(x: Tensor) -> Tensor:
        with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
            return forward(x).float()

    return run


def engine_of(model: nn.Module | None) -> Engine:
    """The engine that `bench.load_model` chose. Any other module cannot take per-image parameters, so runs plainly."""
    engine = getattr(model, "engine", None)
    return engine if isinstance(engine, Engine) else Engine(name="plain" if model is not None else "fast")


def choose_device(name: str | torch.device = "auto") -> torch.device:
    """``auto`` is the GPU if there is one."""
    choices = ["auto", "cpu"]
    if torch.cuda.is_available():
        choices += ["cuda", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if str(name) not in choices:
        raise UsageError(f"device {str(name)!r} is not available; choose from: {', '.join(choices)}")
    return torch.device(("cuda" if "cuda" in choices else "cpu") if name == "auto" else name)
