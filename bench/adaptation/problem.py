"""One batch of measurements, each image's own copy of a network, and the loop that fits them."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from bench.adaptation.descent import ELEMENTWISE, FUSED, Descent
from bench.adaptation.method import Observe
from bench.adaptation.stopping import EarlyStop
from bench.engine import Engine, takes_image_axis
from bench.kernels.graph import Replayed, can_capture
from bench.models.stack import ConvStack, NeedsPlainEngine, apply_gain, is_altered
from bench.physics.base import Physics
from bench.streams import Streams

M = TypeVar("M", bound=nn.Module)

CURVE_STEPS = frozenset((0, 1, 2, 5, 10, 20, 35, 50, 75))  # then every 50, and beyond 1000 every 500
STOP_CHECK_STEPS = 10  # each check waits for the device


def _on_curve(step: int) -> bool:
    return step in CURVE_STEPS or step % (50 if step < 1000 else 500) == 0


def _add_gains(network: nn.Module) -> None:
    """Give each channel of each convolution a multiplier of 1. Those that output an image are left out."""
    for conv in network.modules():
        if isinstance(conv, nn.Conv2d) and conv.out_channels > 3:
            conv.gain = nn.Parameter(conv.weight.new_ones(conv.out_channels))
            conv.register_forward_hook(apply_gain)


class Problem:
    """What a `BatchedMethod` solves.

    Attributes:
        y: the measurements. Under ``redrawn``, `refresh` overwrites them in place.
        streams: each image's random stream; the only source of randomness that keeps results independent of batching.
        adapted: how many values `fit` moved for each image.
    """

    def __init__(
        self,
        y: Tensor,
        physics: Physics,
        seeds: Sequence[int],
        engine: Engine,
        observe: Observe | None = None,
        redraws: Iterator[Tensor] | None = None,
    ) -> None:
        self.y, self.physics, self.engine = y.detach().clone(), physics, engine
        self.streams = Streams(seeds, "adapt")
        self.redrawn, self.adapted = redraws is not None, 0
        self._observe, self._redraws = observe, redraws
        self._stacks: list[ConvStack] = []

    @property
    def kernels(self) -> list[str]:
        """The names of the kernels that the copies have run on."""
        return sorted({name for stack in self._stacks for name in stack.kernels})

    def refresh(self) -> Tensor:
        """``y``: the one measurement, or under ``redrawn`` a new one."""
        if self._redraws is not None:
            self.y.copy_(next(self._redraws))
        return self.y

    def observe(self, step: int, estimate: Callable[[], Tensor]) -> None:
        """Record ``estimate()``, which is only called if someone is watching, and must not draw from `streams`."""
        if self._observe:
            with torch.no_grad():
                self._observe(step, estimate().detach().clone())

    def copy(self, model: M, moves: Callable[[str], bool] = lambda name: False, gains: bool = False) -> M:
        """A copy of ``model`` in which each image has its own value of each parameter whose name ``moves`` accepts.

        ``gains`` first adds a parameter ``gain`` to the convolutions.
        """
        network = self.engine.prepare(model, self.y.device).eval()
        if gains:
            _add_gains(network)
        network.requires_grad_(False)
        self._stacks += [module for module in network.modules() if isinstance(module, ConvStack)]
        able = takes_image_axis(network)
        for name, parameter in network.named_parameters():
            if not moves(name):
                continue
            if self.engine.name == "fast":  # the other engines take one image at a time
                if network.get_submodule(name.rpartition(".")[0]) not in able:
                    raise NeedsPlainEngine
                parameter.data = parameter.expand(len(self.y), *parameter.shape).clone()
            parameter.requires_grad_()
        return network

    def fit(
        self,
        network: nn.Module,
        loss: Callable[[], Tensor],
        *,
        steps: int,
        lr: float | Callable[[str], float],
        decay: bool = False,
        preview: Callable[[], Tensor] | None = None,
        optimiser: type[torch.optim.Optimizer] = torch.optim.Adam,
        static: bool = True,
        curve: bool = True,
        stop: EarlyStop | None = None,
        **options: Any,
    ) -> None:
        """Minimise ``loss()``, one value an image, over the moving parameters of a `copy`.

        ``lr`` is a rate, or gives one for each parameter's name; with ``decay`` it falls linearly to zero. ``options``
        go to the optimiser.

        The losses are summed and the optimisers work element by element, so no image affects another. On a GPU the step
        becomes a CUDA graph: pass ``static=False`` if ``loss`` reads values back to the host or changes its shapes.
        The curve records ``preview()``, by default the network's output for ``y``; pass ``curve=False`` to call
        `observe` yourself. An image that ``stop`` has stopped rests at its kept weights; when all do, the loop ends.
        """
        fast = self.engine.name == "fast"
        if fast and (optimiser not in ELEMENTWISE or any(map(is_altered, network.modules()))):
            raise NeedsPlainEngine
        captured = fast and static and optimiser in FUSED and self.physics.capturable and can_capture(self.y.device)
        rate_of = lr if callable(lr) else lambda name: lr
        descent = Descent(network, optimiser, rate_of, options, fused=fast, captured=captured, decay=decay)
        self.adapted = descent.values // len(self.y)
        preview = preview or (lambda: network(self.y, self.physics))

        def step() -> None:
            descent.step(loss)
            if stop:
                stop.restore(stop.stopped)

        run = Replayed(step, self.streams) if captured else step
        resting = False
        for done in range(steps):
            if curve and _on_curve(done):
                self.observe(done, preview)
            if stop and not resting and done % STOP_CHECK_STEPS == 0 and stop.stopped.all():
                resting, preview = True, functools.cache(preview)
            if not resting:
                self.refresh()
                run()
            if decay:
                descent.lower_rates(steps)
        if steps:
            descent.check_all_reached()
        if curve:
            self.observe(steps, preview)

    def follow(self, iterates: Iterable[Tensor]) -> Tensor:
        """The last of a solver's ``iterates``, the first being its start. They are recorded as the curve."""
        for step, x in enumerate(iterates):
            if _on_curve(step):
                self.observe(step, x.clone)
        self.observe(step, x.clone)
        return x

    def average(self, reconstruct: Callable[[Tensor], Tensor], terms: int, curve: bool = False) -> Tensor:
        """The mean of ``reconstruct(y)`` over ``terms`` calls, each with a `refresh`; ``curve`` records its growth."""
        total = self.y.new_zeros((), dtype=torch.float32)
        for count in range(1, terms + 1):
            total = total + reconstruct(self.refresh())
            if curve and (_on_curve(count) or count == terms):
                self.observe(count, functools.partial(torch.div, total, count))
        return total / terms
