"""AdaptNet's loss and answer, which full, bias and gain tuning share."""

from typing import Any

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from bench.adaptation.fitted import FittedMethod
from bench.adaptation.losses import null_loss, range_loss
from bench.adaptation.problem import Problem
from bench.physics.base import Physics
from bench.physics.flips import in_turn


class Recorrupted(FittedMethod):
    """Adam on ``range_loss + null_weight * null_loss``; the answer is a mean over recorrupted inputs.

    Subclasses say which parameters move, in `network`.

    Attributes:
        alpha: the input gets ``alpha`` times the measurement's noise, and the target ``1 / alpha`` times.
        photons: the scale of the null loss's Poisson noise.
        draws: terms in the answer; as many as steps if None, and always under ``redrawn``.
        flips: whether those terms take turns through the four flips of the image.
    """

    redraws = True
    reuses_steps = True
    full_budget = 200
    search_space = {"alpha": (0.15, 0.3, 0.5, 1.0), "null_weight": (0.0, 0.1)}

    steps: NonNegativeInt = 200
    lr: NonNegativeFloat = 1e-3
    alpha: PositiveFloat = 0.3
    null_weight: NonNegativeFloat = 0.1
    photons: PositiveFloat = 300
    draws: PositiveInt | None = 16
    flips: bool = False

    def planned_passes(self, physics: Physics) -> tuple[float, float]:
        return (6 if self.null_weight else 3) * self.steps, self.draws or max(self.steps, 1)

    def learn(self, network: nn.Module, model: Any, problem: Problem) -> None:
        y, physics, streams = problem.y, problem.physics, problem.streams
        if self.null_weight:
            frozen = problem.frozen(model)
            estimate = problem.per_slice(lambda: frozen(y, physics))

        def loss() -> Tensor:
            total, _ = range_loss(network, y, physics, streams, self.alpha)
            if self.null_weight:
                total = total + self.null_weight * null_loss(network, estimate, physics, streams, self.photons)
            return total

        problem.fit(network, loss, steps=self.steps, lr=self.lr)

    def answer(self, network: nn.Module, model: Any, problem: Problem) -> Tensor:
        physics, streams = problem.physics, problem.streams
        terms = max(self.steps, 1) if self.draws is None or problem.redrawn else self.draws
        reconstruct = in_turn(network) if self.flips else network
        return problem.average(lambda y: reconstruct(physics.recorrupt(y, streams, self.alpha)[0], physics), terms)
