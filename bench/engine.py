"""How networks are computed. Engines differ only here, below the methods."""

import copy
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Literal, TypeVar

import torch
from torch import Tensor, nn

from bench.devices import choose_device as choose_device
from bench.devices import without_tf32
from bench.errors import Settings
from bench.kernels.heap import retained_heap
from bench.models.stack import ConvStack, NeedsPlainEngine, is_altered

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

    @contextmanager
    def working(self, device: torch.device) -> Iterator[None]:
        """The context to run a loop of steps in."""
        with ExitStack() as contexts:
            if device.type != "cpu":
                contexts.enter_context(without_tf32())
            elif self.name == "fast":
                contexts.enter_context(retained_heap())
            if device.type == "cuda":
                contexts.enter_context(torch.cuda.device(device))
            yield

    def prepare(self, network: M, device: torch.device) -> M:
        """A private copy of ``network`` that runs on this engine."""
        network, dtype = copy.deepcopy(network).to(device), self.dtype(device)
        for stack in network.modules():
            if isinstance(stack, ConvStack):
                stack.fused = None
                if self.name == "fast":
                    if not stack.fusable:
                        raise NeedsPlainEngine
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


def _is_known(module: nn.Module) -> bool:
    """Whether it is known to treat the images of a batch apart, and to do the same at every call."""
    home = type(module).__module__
    return home.startswith(("bench.models.", "torch.nn.modules.", "deepinv.models.")) and not is_altered(module)


def engine_of(model: nn.Module | None) -> Engine:
    """The engine that `bench.load_model` chose. Any other module runs plainly, and so does one that was altered."""
    if model is None:
        return Engine()
    engine = getattr(model, "engine", None)
    if not isinstance(engine, Engine) or (engine.name == "fast" and not all(map(_is_known, model.modules()))):
        return Engine(name="plain")
    return engine


def takes_image_axis(network: nn.Module) -> set[nn.Module]:
    """The modules of ``network`` whose own parameters may have a leading axis with an entry for each image."""
    modules = list(network.modules())
    declared = {module for module in modules if vars(type(module)).get("per_image")}
    return declared | {conv for stack in modules if isinstance(stack, ConvStack) for conv in stack.convs}
