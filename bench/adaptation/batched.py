"""`adapt` for methods that work on a `Problem`: checks, batching by memory, and putting the batches together again."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from bench.adaptation.method import Method, Observe, Redraw, Result
from bench.adaptation.problem import Problem
from bench.engine import Engine, engine_of
from bench.errors import UsageError
from bench.models.stack import NeedsPlainEngine
from bench.physics.base import Physics
from bench.physics.wrapped import Wrapped


def _replay(redraw: Redraw, drawn: list[Tensor], images: slice) -> Iterator[Tensor]:
    """Give every batch the same sequence of redrawn measurements, wherever the batches are cut."""
    for index in itertools.count():
        if index == len(drawn):
            drawn.append(redraw().detach().cpu())
        yield drawn[index][images]


class BatchedMethod(Method):
    """Subclasses write `solve`. The batch size follows from free memory, and halves if that runs out."""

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
        engine: Engine | None = None,
    ) -> Result:
        """See `Method.adapt`. ``engine`` replaces the one that the model was loaded with."""
        y = y.float() if y.is_floating_point() else y
        seeds = [0] * len(y) if seeds is None else list(seeds)
        physics = physics if isinstance(physics, Physics) else Wrapped(physics, y)
        self._check(model, y, physics, seeds, redraw)
        engine, physics = engine or engine_of(model if self.needs else None), physics.on(y.device)
        size = engine.batch_size(physics.size[0] * physics.size[1], y.device)
        drawn: list[Tensor] = []
        curve: dict[int, list[Tensor]] = defaultdict(list)
        results: list[Result] = []
        done = 0
        with engine.working(y.device), torch.inference_mode(False), torch.no_grad():
            while done < len(y):
                images = slice(done, min(done + size, len(y)))
                seen: dict[int, Tensor] = {}
                redraws = _replay(redraw, drawn, images) if redraw else None
                watch = seen.__setitem__ if observe else None
                try:
                    results.append(
                        self._solve(
                            model, Problem(y[images], physics.subset(images), seeds[images], engine, watch, redraws)
                        )
                    )
                except NeedsPlainEngine:
                    if engine.name == "plain":
                        raise
                    engine, size = Engine(name="plain"), 1
                    continue
                except torch.OutOfMemoryError:
                    size = (images.stop - images.start) // 2
                    if not size:
                        raise
                    continue
                for step, image in seen.items():
                    curve[step].append(image)
                done = images.stop
        if observe:
            for step, parts in curve.items():
                observe(step, torch.cat(parts))
        notes = [note for result in results for note in result.notes]
        return Result(torch.cat([result.image for result in results]), results[0].parameters, notes)

    def _solve(self, model: Any, problem: Problem) -> Result:
        answer = self.solve(model, problem)
        result = answer if isinstance(answer, Result) else Result(answer, problem.adapted)
        if problem.y.is_cpu:
            return result
        used = {"kernels": "+".join(problem.kernels) or "stock"}
        return replace(result, notes=[{**note, **used} for note in result.notes or [{}] * len(problem.y)])

    def _check(self, model: Any, y: Tensor, physics: Physics, seeds: list[int], redraw: Redraw | None) -> None:
        if physics.modality not in self.modalities:
            raise UsageError(f"{self.name} works on {' and '.join(self.modalities)}, not on {physics.modality}")
        if self.needs and (model is None or getattr(model, "role", self.needs) != self.needs):
            raise UsageError(f"{self.name} needs a {self.needs} network, and got {getattr(model, 'role', None)}")
        if redraw and not self.redraws:
            raise UsageError(f"{self.name} does not support the protocol redrawn")
        physics.check(y)
        if hasattr(model, "role") and physics.channels != 1:
            raise UsageError(f"the shipped networks take one real channel, and this physics has {physics.channels}")
        if len(seeds) != len(y):
            raise UsageError(f"{len(seeds)} seeds for {len(y)} images; pass one for each")
