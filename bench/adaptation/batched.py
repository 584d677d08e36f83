"""`adapt` for methods that work on a `Problem`: the checks, the engine, and the batches."""

import functools
import gc
from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor

from bench.adaptation.checks import check_backbone, is_image
from bench.adaptation.method import Method, Observe, Redraw, Result
from bench.adaptation.problem import Problem
from bench.adaptation.scans import Part, Scans, joined, members
from bench.engine import Engine, engine_of, is_known
from bench.errors import UsageError
from bench.kernels.reuse import Reuse
from bench.models.network import Network
from bench.models.recompute import recomputable
from bench.models.stack import NeedsSingleImages
from bench.physics.base import Physics
from bench.physics.wrapped import Wrapped


class BatchedMethod(Method):
    """A method that writes `solve` for one batch. The batch size follows free memory, and halves if that runs out.

    ``reuses_steps`` declares that its loss reads nothing that changes from batch to batch, but through the variables
    that it closes over. If those all came from the problem, a GPU replays one graph for all batches of one shape.
    """

    reuses_steps: ClassVar[bool] = False

    def solve(self, model: Any, problem: Problem) -> Tensor | Result:
        """Reconstruct one batch. Gradients are off, except inside `Problem.fit`."""
        raise NotImplementedError

    def adapt(
        self,
        model: Any,
        y: Tensor,
        physics: Physics,
        *,
        seeds: Sequence[int] | None = None,
        observe: Observe | None = None,
        redraw: Redraw | None = None,
        groups: Sequence[Hashable] | None = None,
        engine: Engine | None = None,
    ) -> Result:
        """See `Method.adapt`."""
        scans = self._scans(model, y, physics, seeds, observe is not None, redraw)
        work = functools.partial(self._solve_groups, model, scans, members(groups, len(y)))
        _, result, curve = joined(self._on_engine(work, model, scans, engine))
        if not is_image(result.image, len(y), scans):
            self._check_own_backbone(model, scans)
        if observe:
            for step, images in curve.items():
                observe(step, images)
        return result

    def _solve_groups(self, model: Any, scans: Scans, groups: list[list[int]], engine: Engine) -> list[Part]:
        """Each image on its own, whatever its group."""
        images = sorted(image for group in groups for image in group)
        try:
            return scans.in_batches(functools.partial(self.solve, model), images, engine, self._reuse(scans, engine))
        except (RuntimeError, TypeError, AttributeError, IndexError, AssertionError, ValueError):
            self._check_own_backbone(model, scans)
            raise

    def _reuse(self, scans: Scans, engine: Engine) -> Reuse | None:
        """A subclass that writes a loss of its own has to declare ``reuses_steps`` again."""
        reuse = engine.reuse(scans.y.device)
        nearest = next(own for own in map(vars, type(self).__mro__) if own.keys() & {"reuses_steps", "solve", "learn"})
        if reuse and not nearest.get("reuses_steps"):
            reuse.forget()  # which frees its memory
            return None
        return reuse

    def _on_engine[T](self, work: Callable[[Engine], T], model: Any, scans: Scans, engine: Engine | None) -> T:
        """``work(engine)``. It starts over if whole batches are impossible, or if one image does not fit in memory."""
        model = model if self.needs else None
        engine = engine or engine_of(model)
        with engine.working(scans.y.device), torch.inference_mode(False), torch.no_grad():
            engine, can_recompute = engine.suited_to(model), model is not None and bool(recomputable(model))
            while True:
                try:
                    return work(engine)
                except NeedsSingleImages:
                    if not engine.batches:
                        raise
                    engine = engine.singly()
                except torch.OutOfMemoryError:
                    if not can_recompute:
                        raise
                    engine, can_recompute = engine.recomputing(), False
                gc.collect()  # the failed attempt's activations may hang in cycles of references

    def _check_own_backbone(self, model: Any, scans: Scans) -> None:
        if self.needs == "backbone" and not is_known(model):
            with torch.no_grad():
                check_backbone(model, scans)

    def _scans(
        self,
        model: Any,
        y: Tensor,
        physics: Physics,
        seeds: Sequence[int] | None,
        watched: bool = False,
        redraw: Redraw | None = None,
    ) -> Scans:
        """The arguments of a call, checked."""
        y = y.float() if y.is_floating_point() else y
        seeds = [0] * len(y) if seeds is None else list(seeds)
        physics = physics if isinstance(physics, Physics) else Wrapped(physics, y)
        if physics.modality not in self.modalities:
            raise UsageError(f"{self.name} works on {' and '.join(self.modalities)}, not on {physics.modality}")
        if self.needs and (model is None or getattr(model, "role", self.needs) != self.needs):
            raise UsageError(f"{self.name} needs a {self.needs} network, and got {getattr(model, 'role', None)}")
        if redraw and not self.redraws:
            raise UsageError(f"{self.name} does not support the protocol redrawn")
        physics.check(y)
        if self.needs and isinstance(model, Network) and model.takes_complex_images != (physics.channels > 1):
            kind = "complex" if model.takes_complex_images else "1-channel"
            raise UsageError(
                f"{type(model).__name__} takes {kind} images, and this physics has {physics.channels} "
                "channels; pass a network that was made for it"
            )
        if len(seeds) != len(y):
            raise UsageError(f"{len(seeds)} seeds for {len(y)} images; pass one for each")
        return Scans(y, physics.on(y.device), seeds, watched, redraw)
