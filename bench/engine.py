"""How networks are computed. Engines differ only here, below the methods."""

import copy
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

import torch
from torch import Tensor, nn

from bench.devices import without_tf32
from bench.kernels.graph import can_capture
from bench.kernels.heap import retained_heap
from bench.kernels.reuse import Reuse
from bench.models.network import EngineChoice
from bench.models.precision import Faster, speed_up
from bench.models.recompute import recomputable
from bench.models.remembering import EngineConv
from bench.models.stack import ConvStack, NeedsSingleImages, is_altered
from bench.physics.base import Physics

CPU_BATCH_PIXELS = 20_000  # more than this overflows the cache and gains nothing
ACTIVATIONS_PER_PIXEL = 3 * 12 * 8 * 32  # two passes of the backbone are kept for a step; the third is headroom


@dataclass
class _Kept:
    """What lasts while an engine is `Engine.working`."""

    frozen: weakref.WeakKeyDictionary[nn.Module, dict[torch.device, Any]] = field(
        default_factory=weakref.WeakKeyDictionary
    )
    free_bytes: dict[torch.device, int] = field(default_factory=dict)
    reuse: Reuse = field(default_factory=Reuse)


class Engine(EngineChoice):
    """How networks are computed, as in ``Engine(name="fast", precision="auto")``. docs/performance.md compares them.

    ``plain`` takes one image at a time, in eager fp32. ``compiled`` does the same under autocast and ``torch.compile``.
    ``fast`` takes whole batches through our own kernels; a network that those do not cover goes one image at a time,
    with faster convolutions.

    ``precision="auto"`` is bf16 where the hardware has it, else fp32. Parameters, optimiser state, images and physics
    are always fp32.
    """

    _singly: bool = False
    _recomputes: bool = False
    _kept: _Kept | None = None

    @property
    def batches(self) -> bool:
        """Whether it takes whole batches, in which each moving parameter has a leading axis over the images."""
        return self.name == "fast" and not self._singly

    @property
    def fuses_optimiser(self) -> bool:
        return self.name == "fast"

    def captures(self, device: torch.device) -> bool:
        """Whether it replays a step as a CUDA graph."""
        return self.batches and can_capture(device)

    def reuse(self, device: torch.device) -> Reuse | None:
        """What one batch leaves to the next while `working`, where steps are captured."""
        return self._kept.reuse if self._kept and self.captures(device) else None

    def singly(self) -> Self:
        """This engine, taking one image at a time."""
        engine = self.model_copy()
        engine._singly = True
        return engine

    def recomputing(self) -> Self:
        """This engine, trading time for memory as `bench.models.recompute` does."""
        engine = self.model_copy()
        engine._recomputes = True
        return engine

    def suited_to(self, model: nn.Module | None) -> Self:
        """This engine, taking one image at a time unless ``model`` is known to treat the images of a batch apart."""
        return self if model is None or is_known(model) else self.singly()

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
        """How many images of this many pixels to adapt at once. While `working` it stays, so that batches are alike."""
        if not self.batches:
            return 1
        if device.type != "cuda":
            return max(1, CPU_BATCH_PIXELS // pixels)
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        free = torch.cuda.mem_get_info(device)[0] + cached
        if self._kept:
            free = self._kept.free_bytes.setdefault(device, free)
        return max(1, free // (pixels * ACTIVATIONS_PER_PIXEL * self.dtype(device).itemsize))

    @contextmanager
    def working(self, device: torch.device) -> Iterator[None]:
        """The context to run a loop of steps in. What batches share is kept until the outermost one ends."""
        with ExitStack() as contexts:
            if device.type != "cpu":
                contexts.enter_context(without_tf32())
            if device.type == "cuda":
                contexts.enter_context(torch.cuda.device(device))
            if self._kept is None:
                self._kept = _Kept()
                contexts.callback(self._kept.reuse.forget)  # copies of this engine may outlive the context
                contexts.callback(setattr, self, "_kept", None)
                if device.type == "cpu" and self.name == "fast":
                    contexts.enter_context(retained_heap())
            yield

    def prepare[M: nn.Module](self, network: M, device: torch.device) -> M:
        """A private copy of ``network`` that runs on this engine."""
        network, dtype = copy.deepcopy(network).to(device), self.dtype(device)
        for stack in network.modules():
            if isinstance(stack, ConvStack):
                stack.fused = None
                if self.batches:
                    if not stack.fusable:
                        raise NeedsSingleImages
                    stack.fused = torch.float32 if stack.exact else dtype
                elif self.name == "compiled" and not stack.exact:
                    stack.forward = _under_autocast(stack.forward, device, dtype)  # type: ignore[assignment]
            elif isinstance(stack, EngineConv):
                stack.computes_in = dtype
        for stack in recomputable(network):
            stack.recomputes |= self._recomputes
        if self._singly and not isinstance(network, torch.jit.ScriptModule):  # which takes no hooks, and no physics
            network.register_forward_pre_hook(_with_own_physics, prepend=True)
        if self.name == "compiled":
            network.compile()
        return network

    def frozen[M: nn.Module](self, model: M, device: torch.device) -> M:
        """``model`` prepared for passes that change nothing. While `working`, all batches share one copy.

        A network that is not known may carry something from one pass to the next, so it is copied at each call.
        """
        kept = {} if self._kept is None or self._singly else self._kept.frozen.setdefault(model, {})
        if device not in kept:
            kept[device] = self.prepare(model, device).eval().requires_grad_(False)
        return kept[device]

    def speed_up(self, network: nn.Module, y: Tensor, physics: Physics) -> Faster | None:
        """Try faster convolutions on a prepared network that the kernels do not cover."""
        if self.name != "fast" or self.batches:
            return None
        return speed_up(network, lambda: network(y, physics), self.dtype(y.device))


def _with_own_physics(network: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """A network may leave another mask or other maps in its physics, which must reach no loss and no later pass."""
    return tuple(value.for_network() if isinstance(value, Physics) else value for value in inputs)


def _under_autocast(
    forward: Callable[[Tensor], Tensor], device: torch.device, dtype: torch.dtype
) -> Callable[[Tensor], Tensor]:
    def run(x: Tensor) -> Tensor:
        with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
            return forward(x).float()

    return run


def _declares_per_image(module: nn.Module) -> bool:
    """A subclass has to declare it again."""
    return bool(vars(type(module)).get("per_image"))


def is_known(model: nn.Module) -> bool:
    """Whether it is known to treat the images of a batch apart, and to do the same at every call."""

    def vouched_for(module: nn.Module, *packages: str) -> bool:
        trusted = _declares_per_image(module) or type(module).__module__.startswith(("bench.models.", *packages))
        return trusted and not is_altered(module)

    parts_known = all(vouched_for(part, "torch.nn.modules.", "deepinv.models.") for part in model.modules())
    return vouched_for(model) and parts_known


def engine_of(model: nn.Module | None) -> Engine:
    """The engine for a call that names none: the one named when the model was loaded, or else the default."""
    return Engine(**dict(getattr(model, "default_engine", EngineChoice())))


def takes_image_axis(network: nn.Module) -> set[nn.Module]:
    """The modules of ``network`` whose own parameters may have a leading axis with an entry for each image."""
    modules = list(network.modules())
    convs = {conv for stack in modules if isinstance(stack, ConvStack) for conv in stack.convs}
    return set(filter(_declares_per_image, modules)) | convs
