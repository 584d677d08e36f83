"""Dividing a scan once into a part to fit and a part to judge the fit by, which share no noise."""

import math
from collections.abc import Callable, Sequence
from typing import cast

from torch import Tensor, nn

from bench.adaptation.losses import relative_error
from bench.adaptation.problem import Problem
from bench.adaptation.stopping import EarlyStop
from bench.physics.base import Reconstructor
from bench.physics.flips import through_flip
from bench.physics.sense import SENSE


class HeldOutSamples:
    """A ``share`` of the samples of a `bench.SENSE` scan judges. No noise level is needed."""

    def __init__(self, problem: Problem, share: float) -> None:
        self._y, self._streams, physics = problem.y, problem.streams, cast(SENSE, problem.physics)
        self._fitted, self._judging = problem.per_slice(lambda: physics.hold_out_readouts(share, problem.streams))

    def loss(self, network: Reconstructor, share: float, turn: Tensor) -> Tensor:
        """How badly a new random ``share`` of the fitted samples is predicted from the others, through a flip."""
        seen, unseen = self._fitted.hold_out_readouts(share, self._streams)
        return relative_error(through_flip(network, seen.restrict(self._y), seen, turn), self._y, unseen, 1)

    def error(self, network: Reconstructor) -> Tensor:
        """How badly the judging samples are predicted from the fitted ones."""
        return relative_error(network(self._fitted.restrict(self._y), self._fitted), self._y, self._judging, 1)


class SplitNoise:
    """``y + alpha e`` is fitted, and ``y - e / alpha`` judges, with ``e`` drawn once like the noise in ``y``.

    The two noises are independent, so a network cannot lower `error` by fitting the noise. A scan without noise stays
    whole. This needs the true noise level.
    """

    def __init__(self, problem: Problem, alpha: float) -> None:
        self._physics, self._streams, self._alpha = problem.physics, problem.streams, alpha
        self.fitted, self._judging = problem.per_slice(lambda: self._split(problem.y, 1))

    def _split(self, y: Tensor, strength: float) -> tuple[Tensor, Tensor]:
        """For a ``y`` whose noise is ``strength`` times the scan's."""
        if self._physics.noiseless:
            return y.clone(), y.clone()
        noise = strength * self._physics.noise_like(y, self._streams)
        return y + self._alpha * noise, y - noise / self._alpha

    def pair(self) -> tuple[Tensor, Tensor]:
        """A new input and its target, made from the fitted part in the same way."""
        return self._split(self.fitted, math.hypot(1, self._alpha))

    def error(self, network: Reconstructor) -> Tensor:
        """Up to a constant, an unbiased estimate of the network's squared error in what was measured."""
        return self._physics.misfit(network(self.fitted, self._physics), self._judging)


class Shrinking:
    """Remembers where the moving parameters of ``network`` start, so that a part of their change can be taken back."""

    def __init__(self, network: nn.Module) -> None:
        self._network = network
        self._moving = [parameter.detach() for parameter in network.parameters() if parameter.requires_grad]
        self._start = [parameter.clone() for parameter in self._moving]

    def keep_best(self, shares: Sequence[float], error: Callable[[], Tensor], like: Tensor) -> list[float]:
        """Leave each image of ``like`` with that share of its change whose ``error()`` is lowest, and return those.

        The first of equal shares wins. A change that is not finite counts as none.
        """
        changes = [(now - start).nan_to_num(0, 0, 0) for now, start in zip(self._moving, self._start, strict=True)]
        choice = EarlyStop(self._network, like)
        for share in shares:
            for now, start, change in zip(self._moving, self._start, changes, strict=True):
                now.copy_(start + share * change)
            choice.offer(error())
        choice.restore()
        return [shares[int(index)] for index in choice.best.tolist()]
