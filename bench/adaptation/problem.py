"""One batch of measurements, each image's own copy of a network, and the loop that fits them."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from bench.adaptation.descent import ELEMENTWISE, FUSED, RESTARTABLE, Descent
from bench.adaptation.method import Observe
from bench.adaptation.stopping import EarlyStop
from bench.engine import Engine, takes_image_axis
from bench.kernels.graph import Replayed
from bench.kernels.reuse import Reuse, closed_over, same
from bench.models.stack import ConvStack, NeedsSingleImages, apply_gain, is_altered
from bench.physics.base import Physics
from bench.physics.copies import private_copy
from bench.streams import Streams

CURVE_STEPS = frozenset((0, 1, 2, 5, 10, 20, 35, 50, 75))  # then every 50, and beyond 1000 every 500
STOP_CHECK_STEPS = 10  # on a GPU, where each check waits for the device


def _on_curve(step: int) -> bool:
    return step in CURVE_STEPS or step % (50 if step < 1000 else 500) == 0


def _add_gains(network: nn.Module) -> None:
    """Give each channel of each convolution a multiplier of 1. Those that output an image are left out."""
    for conv in network.modules():
        if isinstance(conv, nn.Conv2d) and conv.out_channels > 3:
            conv.gain = nn.Parameter(conv.weight.new_ones(conv.out_channels))
            conv.register_forward_hook(apply_gain)


class _Step(NamedTuple):
    """``run`` takes one step. ``inputs`` is all that it depends on, if another batch may take it over."""

    run: Callable[[], None]
    descent: Descent
    inputs: list[Any]


class Problem:
    """What a `BatchedMethod` solves. With ``reuse``, it takes over the memory and the graphs of the batch before.

    Attributes:
        y: the measurements. Under ``redrawn``, `refresh` overwrites them in place.
        streams: each image's random stream; the only source of randomness that keeps results independent of batching.
        adapted: how many values `fit` moved for each image.
        slices: how many images share the moving parameters. It is above 1 in a `GroupProblem`.
    """

    slices = 1

    def __init__(
        self,
        y: Tensor,
        physics: Physics,
        seeds: Sequence[int],
        engine: Engine,
        observe: Observe | None = None,
        redraws: Iterator[Tensor] | None = None,
        reuse: Reuse | None = None,
    ) -> None:
        self.y, self.physics, self.engine = y.detach().clone(), physics, engine
        self.streams = Streams(seeds, "adapt")
        self.redrawn, self.adapted = redraws is not None, 0
        self._observe, self._redraws = observe, redraws
        self._stacks: list[ConvStack] = []
        self._if_used = False
        self._dtype: torch.dtype | None = None
        self._reuse = reuse
        if reuse:
            self._take_over(reuse)

    def _take_over(self, reuse: Reuse) -> None:
        reuse.start_batch()
        self.y, self.physics = reuse.in_place((self.y, private_copy(self.physics)))
        streams = reuse.take(lambda earlier: isinstance(earlier, Streams)) or self.streams
        streams.generators = self.streams.generators
        self.streams = reuse.leave(streams)

    @property
    def computed_with(self) -> dict[str, str]:
        """For the notes: the kernels that ran on a GPU, and the precision that a first pass allowed."""
        kernels = sorted({name for stack in self._stacks for name in stack.kernels})
        notes = {} if self.y.is_cpu else {"kernels": "+".join(kernels) or "stock"}
        if self._dtype:
            notes["convolutions"] = "fp32" if self._dtype == torch.float32 else "bf16"
        return notes

    def kept[T](self, value: T) -> T:
        """New tensors, physics or an `EarlyStop` that a loss goes on to use. Use what this returns in their place.

        For a method that ``reuses_steps``, that may be those of the batch before, with the new values in them.
        """
        return self._reuse.in_place(value) if self._reuse else value

    def per_slice[T](self, make: Callable[[], T]) -> T:
        """``make()``: tensors or physics that follow from ``y`` and ``physics``, and that a loss goes on to use.

        In a group they are made once for each slice, and change in place whenever ``y`` and ``physics`` do. They are
        also `kept`.
        """
        return self.kept(make())

    def validate(self, error: Callable[[], Tensor]) -> Tensor:
        """``error()``; in a group, its mean over the same few slices at every call."""
        return error()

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

    def frozen[M: nn.Module](self, model: M) -> M:
        """``model`` on the engine, to be called and never changed: other batches may share it."""
        return self._noting_stacks(self.engine.frozen(model, self.y.device))

    def copy[M: nn.Module](
        self, model: M, moves: Callable[[str], bool] = lambda name: False, gains: bool = False, if_used: bool = False
    ) -> M:
        """A copy of ``model`` in which each image has its own value of each parameter whose name ``moves`` accepts.

        ``gains`` first adds a parameter ``gain`` to the convolutions. A moving parameter that never gets a gradient is
        an error; with ``if_used`` it is just not counted.
        """
        network = self.engine.prepare(model, self.y.device).eval()
        if gains:
            _add_gains(network)
        network.requires_grad_(False)
        self._if_used |= if_used
        able = takes_image_axis(network)
        for name, parameter in network.named_parameters():
            if not moves(name):
                continue
            if self.engine.batches:
                if network.get_submodule(name.rpartition(".")[0]) not in able:
                    raise NeedsSingleImages
                parameter.data = parameter.expand(len(self.y), *parameter.shape).clone()
            parameter.requires_grad_()
        return self._noting_stacks(self.kept(network))

    def _noting_stacks[M: nn.Module](self, network: M) -> M:
        self._stacks += [module for module in network.modules() if isinstance(module, ConvStack)]
        return network

    @contextmanager
    def faster(self, network: nn.Module) -> Iterator[None]:
        """Let the engine try faster convolutions on ``network(y, physics)``. They stay if an answer can bear them."""
        faster = self.engine.speed_up(network, self.y, self.physics)
        yield
        if faster:
            self._dtype = faster.dtype
            faster.before_answer()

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
        validation: Callable[[], Tensor] | None = None,
        every: int = 1,
        **options: Any,
    ) -> None:
        """Minimise ``loss()``, one value an image, over the moving parameters of a `copy`.

        ``lr`` is a rate, or gives one for each parameter's name; with ``decay`` it falls linearly to zero. ``options``
        go to the optimiser.

        The losses are summed and the optimisers work element by element, so no image affects another. On a GPU the step
        becomes a CUDA graph: pass ``static=False`` if ``loss`` reads values back to the host or changes its shapes.
        The curve records ``preview()``, by default the network's output for ``y``; pass ``curve=False`` to call
        `observe` yourself. An image that ``stop`` has stopped rests at its kept weights; when all do, the loop ends.
        The loss may offer ``stop`` its errors. Or ``validation()`` gives them, once in ``every`` steps and at the end.
        """
        if self.engine.batches and (optimiser not in ELEMENTWISE or any(map(is_altered, network.modules()))):
            raise NeedsSingleImages
        captured = static and optimiser in FUSED and self.physics.capturable and self.engine.captures(self.y.device)
        rate_of = lr if callable(lr) else lambda name: lr
        step = self._step(network, loss, stop, optimiser, rate_of, options, steps if decay else 0, captured)

        def offer() -> None:
            if stop and validation:
                stop.offer(self.validate(validation))

        shown = (preview or (lambda: network(self.y, self.physics))) if curve else None
        is_reconstructor = curve and not preview
        with self.faster(network) if is_reconstructor else nullcontext():
            for done in self._count(steps, shown, stop):
                if done % every == 0:
                    offer()
                self.refresh()
                step.run()
                step.descent.lower_rates()
            offer()
        if self._if_used:
            step.descent.overlook_unreached()
        if steps:
            step.descent.check_all_reached()
        self.adapted = step.descent.values // len(self.y)
        if self._reuse and step.inputs:  # only now, since a step that failed may be half captured
            self._reuse.leave(step)

    def _step(
        self,
        network: nn.Module,
        loss: Callable[[], Tensor],
        stop: EarlyStop | None,
        optimiser: type[torch.optim.Optimizer],
        rate_of: Callable[[str], float],
        options: dict[str, Any],
        decay_steps: int,
        captured: bool,
    ) -> _Step:
        """The step of the batch before, if it had just the same inputs; or else a new one."""
        inputs: list[Any] = []
        if self._reuse and captured and optimiser in RESTARTABLE:
            rates = [rate_of(name) for name, parameter in network.named_parameters() if parameter.requires_grad]
            inputs = [network, self._read_by(loss), stop, optimiser, rates, options, decay_steps]
            if earlier := self._reuse.take(lambda step: isinstance(step, _Step) and same(step.inputs, inputs)):
                earlier.descent.restart()
                return earlier
        fused = self.engine.fuses_optimiser
        descent = Descent(network, optimiser, rate_of, options, fused=fused, captured=captured, decay_steps=decay_steps)

        def run() -> None:
            descent.step(loss)
            if stop:
                stop.restore(stop.stopped)

        return _Step(Replayed(run, self.streams) if captured else run, descent, inputs)

    def _read_by(self, loss: Callable[[], Tensor]) -> list[Any]:
        """Each batch has a problem of its own, so its public attributes stand for it."""
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return [public if value is self else value for value in closed_over(loss)]

    def _count(self, steps: int, preview: Callable[[], Tensor] | None, stop: EarlyStop | None) -> Iterator[int]:
        """The steps to take, recording the curve on the way. Once all images have stopped, the curve stays level."""
        done, every = 0, 1 if self.y.is_cpu else STOP_CHECK_STEPS
        while done < steps and not (stop and done % every == 0 and stop.stopped.all()):
            if preview and _on_curve(done):
                self.observe(done, preview)
            yield done
            done += 1
        if preview:
            last = functools.cache(preview)
            for step in (*filter(_on_curve, range(done, steps)), steps):
                self.observe(step, last)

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
