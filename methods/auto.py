"""Auto: adapts quickly through all four flips, and keeps only as much of the change as the scan supports.

Our own method; docs/auto.md has its results. It has no setting to choose.

Dials      Each stage gets three numbers that all start at no effect: the scale at which its CNN sees the image, the
           strength of its residual, and a further gradient step. Three more move all stages together. These few take
           large steps, and so undo a change of noise level within tens of steps.
Fit        Dials, step sizes, biases and weights move together, at rates that fall linearly to zero. Each step reads the
           scan through the next flip. Four steps in five take `bench.losses.range_loss`; the fifth reconstructs a
           simulated scan of the rotated running estimate, which reaches the null space.
Blend      The answer lies between the frozen and the adapted network, each averaged over the flips; see `Auto._blend`.
"""

import functools
import math
from typing import Any, Literal

import torch
from pydantic import NonNegativeFloat, NonNegativeInt
from torch import Tensor, nn

import bench
from bench.adaptation.losses import energy, randomly_rotated, sure
from bench.models.unrolled import Unrolled
from bench.physics.flips import Flipped, in_turn
from bench.physics.linear import dot, per_image

RATES = {"shared_dials": 270, "dials": 67, "step": 67, "bias": 6}  # in units of the weights' rate
ALPHA = 0.5
PERIOD = 5  # of the steps on a rotated estimate
MEMORY = 0.8  # of the running estimate
DOUBT = 7  # a change of this many times the flips' own disagreement is taken by half


class Dialled(nn.Module):
    """The unrolled backbone with its dials: the logarithms of the scale and of the strength, and the step."""

    per_image = True

    def __init__(self, backbone: Unrolled) -> None:
        super().__init__()
        self.stages = backbone.stages
        self.dials, self.shared_dials = (nn.Parameter(torch.zeros(count, 3)) for count in (len(self.stages), 1))

    def forward(self, y: Tensor, physics: bench.Physics) -> Tensor:
        x, gradient = physics.start(y), physics.gradient(y)
        for stage, dials in zip(self.stages, (self.dials + self.shared_dials).unbind(-2), strict=True):
            scale, strength, step = map(per_image, dials.unbind(-1))
            z = x - per_image(stage.step) * gradient(x)
            x = z + stage.cnn(z * scale.exp()) * (strength - scale).exp()
            x = x - step * gradient(x)
        return x


@bench.register("auto")
class Auto(bench.BatchedMethod):
    label = "Auto"
    full_budget = 100

    steps: NonNegativeInt = 100
    lr: NonNegativeFloat = 1.5e-4
    without: Literal["dials", "flips", "rotations", "blend"] | None = None  # for the ablation

    def solve(self, model: Any, problem: bench.Problem) -> bench.Result:
        dialled = isinstance(model, Unrolled) and self.without != "dials"
        frozen, network = problem.copy(model), problem.copy(Dialled(model) if dialled else model, lambda name: True)
        outputs = self._outputs(frozen, problem.y, problem.physics)
        estimate = outputs.mean(0)
        spread = torch.stack([energy(output - estimate) for output in outputs]).mean(0)
        self._fit(network, estimate, problem)  # which overwrites it
        image, share = self._blend(frozen, network, spread, problem)
        return bench.Result(image, problem.adapted, [{"adapted_share": round(value, 3)} for value in share.tolist()])

    def _outputs(self, network: nn.Module, y: Tensor, physics: bench.Physics) -> Tensor:
        """One for each flip, stacked."""
        turning = in_turn(network)
        return torch.stack([turning(y, physics) for _ in range(1 if self.without == "flips" else 4)])

    def _fit(self, network: nn.Module, estimate: Tensor, problem: bench.Problem) -> None:
        """Both kinds of step are one pass with the same operators, so that a GPU can replay them as one graph."""
        y, physics, streams = problem.y, problem.physics, problem.streams
        count = y.new_zeros(())
        flipped = Flipped(physics, count.clone())
        period = math.inf if self.without == "rotations" else PERIOD

        def loss() -> Tensor:
            flipped.turn.copy_(count * (self.without != "flips"))
            rotating = count.add_(1) % period == 0
            noisier, target = (y, y) if physics.noiseless else physics.recorrupt(y, streams, ALPHA)
            turned = randomly_rotated(estimate, streams)
            scan = torch.where(rotating, physics.corrupt(physics.A(turned), streams), noisier)
            output = flipped.through(network, scan)
            estimate.lerp_(output.detach(), (1 - MEMORY) * ~rotating)
            return torch.where(rotating, energy(output - turned), physics.misfit(output, target))

        def rate(name: str) -> float:
            return self.lr * RATES.get(name.rpartition(".")[2], 1)

        problem.fit(network, loss, steps=self.steps, lr=rate, decay=True, betas=(0.9, 0.95))

    def _blend(
        self, frozen: nn.Module, adapted: nn.Module, spread: Tensor, problem: bench.Problem
    ) -> tuple[Tensor, Tensor]:
        """The answer, and the adapted network's share in it: the smaller of two.

        One minimises Stein's estimate of the error in what was measured. It favours the network that was fitted to this
        noise, so it only catches a fit that went wrong. The other distrusts a change that is small beside ``spread``,
        the frozen network's disagreement with itself across the flips: such a change is largely fitted noise.
        """
        y, physics = problem.y, problem.physics

        def averaged(network: nn.Module, y: Tensor, physics: bench.Physics) -> Tensor:
            return self._outputs(network, y, physics).mean(0)

        (risk_before, before), (risk_after, after) = (
            sure(functools.partial(averaged, network), y, physics, problem.streams.fork("risk"))
            for network in (frozen, adapted)
        )
        change = after - before
        least_risk = 0.5 + (risk_before - risk_after) / (2 * dot(change, physics.normal(change)))
        trust = 1 / (1 + (DOUBT * spread / energy(change)) ** 3)
        share = torch.minimum(least_risk, trust).nan_to_num(0).clamp(0, 1)
        if self.without == "blend":
            share = torch.ones_like(share)
        return before + per_image(share) * change.nan_to_num(0, 0, 0), share
