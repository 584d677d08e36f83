"""Fitting one set of parameters to many images, a slice at each step."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from bench.adaptation.problem import Problem
from bench.engine import Engine
from bench.errors import UsageError
from bench.hashing import derive_seed
from bench.kernels.reuse import Reuse, overwrite, tensors_in
from bench.physics.base import Physics
from bench.physics.copies import private_copy

VALIDATION_SLICES = 4


@dataclass
class _PerSlice:
    """``shown`` are the tensors that the loss reads, and ``made`` their values for each slice so far."""

    make: Callable[[], Any]
    shown: list[Tensor]
    made: dict[int, list[Tensor]] = field(default_factory=dict)


class GroupProblem(Problem):
    """To a method it looks like one image. Before each step, ``y`` and ``physics`` become those of another slice.

    They change in place, so the step can be a CUDA graph. Each round takes all slices, in a new random order.
    """

    def __init__(
        self, y: Tensor, physics: Physics, seeds: Sequence[int], engine: Engine, reuse: Reuse | None = None
    ) -> None:
        first, seed = physics.subset(slice(0, 1)), derive_seed("group", *map(int, seeds))
        super().__init__(y[:1], first if first is physics else private_copy(first), [seed], engine, reuse=reuse)
        self.slices, self._all_y, self._all_physics = len(y), y.detach(), physics
        self._present, self._following = 0, list[_PerSlice]()
        generator = torch.Generator().manual_seed(seed)
        rounds = (torch.randperm(len(y), generator=generator).tolist() for _ in itertools.count())
        self._order: Iterator[int] = itertools.chain.from_iterable(rounds)
        self._move_to(len(y) // 2)
        self._check_physics()

    def _check_physics(self) -> None:
        physics = self._all_physics.subset(slice(self._present, self._present + 1))
        if not torch.allclose(self.physics.A_adjoint(self.y), physics.A_adjoint(self.y), atol=1e-5):
            kind = type(physics).__name__
            raise UsageError(f"to fit a group, {kind} must keep what differs from image to image with register_buffer")

    def _own_tensors(self, value: Any) -> list[Tensor]:
        """Less those of ``y`` and ``physics``, such as coil maps that a held-out physics shares with the whole."""
        shared = set(tensors_in((self.y, self.physics)))
        return [tensor.detach() for tensor in tensors_in(value) if tensor not in shared]

    def _move_to(self, index: int) -> None:
        self._present = index
        self.y.copy_(self._all_y[index : index + 1])
        if self.physics is not self._all_physics:
            overwrite(tensors_in(self.physics), tensors_in(self._all_physics.subset(slice(index, index + 1))))
        for each in self._following:
            if index not in each.made:
                each.made[index] = [tensor.clone() for tensor in self._own_tensors(each.make())]
            overwrite(each.shown, each.made[index])

    def per_slice[T](self, make: Callable[[], T]) -> T:
        value = self.kept(make())
        shown = self._own_tensors(value)
        self._following.append(_PerSlice(make, shown, {self._present: [tensor.clone() for tensor in shown]}))
        return value

    def refresh(self) -> Tensor:
        self._move_to(next(self._order))
        return self.y

    def validate(self, error: Callable[[], Tensor]) -> Tensor:
        count, errors = min(VALIDATION_SLICES, self.slices), []
        for share in range(count):
            self._move_to((2 * share + 1) * self.slices // (2 * count))
            errors.append(error())
        return torch.stack(errors).mean(0)
