"""The images of one call of ``adapt``: taking them apart into groups and batches, and putting the results together."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from bench.adaptation.method import Observe, Redraw, Result
from bench.adaptation.problem import Problem
from bench.engine import Engine
from bench.errors import UsageError
from bench.kernels.reuse import Reuse
from bench.memory import halving
from bench.physics.base import Physics

Solve = Callable[[Problem], Tensor | Result]


class Part(NamedTuple):
    """The result for some ``images``, and their estimates by step."""

    images: list[int]
    result: Result
    curve: dict[int, Tensor]


@dataclass(frozen=True)
class Scans:
    """Measurements with their physics and seeds. ``watched`` says whether anyone wants the curve."""

    y: Tensor
    physics: Physics
    seeds: list[int]
    watched: bool = False
    redraw: Redraw | None = None
    _drawn: list[Tensor] = field(default_factory=list)

    @property
    def everything(self) -> list[int]:
        return list(range(len(self.y)))

    def physics_of(self, images: list[int]) -> Physics:
        """A run of images is passed as a slice, which is all that some physics take."""
        start, stop = images[0], images[-1] + 1
        return self.physics.subset(slice(start, stop) if images == list(range(start, stop)) else images)

    def problem(
        self, images: list[int], engine: Engine, observe: Observe | None = None, reuse: Reuse | None = None
    ) -> Problem:
        seeds = [self.seeds[image] for image in images]
        redraws = self._replay(self.redraw, images) if self.redraw else None
        return Problem(self.y[images], self.physics_of(images), seeds, engine, observe, redraws, reuse)

    def _replay(self, redraw: Redraw, images: list[int]) -> Iterator[Tensor]:
        """Give every batch the same sequence of redrawn measurements, wherever the batches are cut."""
        for index in itertools.count():
            if index == len(self._drawn):
                self._drawn.append(redraw().detach().cpu())
            yield self._drawn[index][images]

    def in_batches(self, solve: Solve, images: list[int], engine: Engine, reuse: Reuse | None = None) -> list[Part]:
        """The batch size follows from free memory, and halves if that runs out."""
        size = engine.batch_size(self.physics.size[0] * self.physics.size[1], self.y.device)
        parts, waiting = [], list(images)
        while waiting:
            part, size = halving(lambda n: self._solved(solve, waiting[:n], engine, reuse), min(size, len(waiting)))
            parts.append(part)
            del waiting[:size]
        return parts

    def _solved(self, solve: Solve, images: list[int], engine: Engine, reuse: Reuse | None) -> Part:
        curve: dict[int, Tensor] = {}
        problem = self.problem(images, engine, curve.__setitem__ if self.watched else None, reuse)
        answer = solve(problem)
        result = answer if isinstance(answer, Result) else Result(answer, problem.adapted)
        if reuse:  # the answer may lie in memory that the next batch overwrites
            result = replace(result, image=result.image.clone())
        return Part(images, with_notes(result, [problem.computed_with] * len(images)), curve)


def with_notes(result: Result, notes: Sequence[Any]) -> Result:
    """``result`` with more notes, one mapping for each image."""
    if not any(notes):
        return result
    pairs = zip(result.notes or [{}] * len(notes), notes, strict=True)
    return replace(result, notes=[{**own, **more} for own, more in pairs])


def members(groups: Any, count: int) -> list[list[int]]:
    """The images of each group, given a label for each of ``count`` images. By default each is alone."""
    labels = range(count) if groups is None else groups.tolist() if hasattr(groups, "tolist") else groups
    if isinstance(labels, str) or not isinstance(labels, Sequence) or not all(isinstance(x, Hashable) for x in labels):
        raise UsageError(f"groups={groups!r:.60}: pass a list with a name or a number for each image")
    if len(labels) != count:
        raise UsageError(f"{len(labels)} group labels for {count} images; pass one for each")
    found = defaultdict(list)
    for image, label in enumerate(labels):
        found[label].append(image)
    return list(found.values())


def joined(parts: list[Part]) -> Part:
    """All parts as one, with the images in order. The curve has the steps that all of them recorded."""
    images = [image for part in parts for image in part.images]
    order = sorted(range(len(images)), key=images.__getitem__)

    def in_order(batches: list[Tensor]) -> Tensor:
        return torch.cat(batches) if images == sorted(images) else torch.cat(batches)[order]

    notes = [note for part in parts for note in part.result.notes or [{}] * len(part.images)]
    notes = [notes[index] for index in order] if any(part.result.notes for part in parts) else []
    result = Result(in_order([part.result.image for part in parts]), parts[0].result.parameters, notes)
    steps = [step for step in parts[0].curve if all(step in part.curve for part in parts)]
    return Part(sorted(images), result, {step: in_order([part.curve[step] for part in parts]) for step in steps})
