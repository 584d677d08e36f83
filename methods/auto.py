"""Auto: adapts quickly through all four flips, and keeps only as much of the change as the scan supports.

Our own method; docs/auto.md has its results. It has no setting to choose.

Dials      Each stage gets three numbers that all start at no effect: the scale at which its CNN sees the image, the
           strength of its residual, and a further gradient step. Three more move all stages together. These few take
           large steps, and so undo a change of noise level within tens of steps.
Fit        Dials, step sizes, biases and weights move together, at rates that fall linearly to zero. Each step reads the
           scan through the next flip. Four steps in five take `bench.losses.range_loss`; the fifth reconstructs a
           simulated scan of the rotated running estimate, which reaches the null space.
Blend      The answer lies between the frozen and the adapted network, each averaged over the flips; see `Auto.answer`.

A group shares one fit, in which the rotated estimate is the latest output. Each slice then has a blend of its own.
"""

import functools
import math
from typing import Any, Literal

import torch
from pydantic import NonNegativeFloat, NonNegativeInt
from torch import Tensor, nn

import bench

RATES = {"shared_dials": 270, "dials": 67, "step": 67, "bias": 6}  # in units of the weights' rate
ALPHA = 0.5
PERIOD = 5  # of the steps on a rotated estimate
MEMORY = 0.8  # of the running estimate
HALF_TRUSTED = 7  # a change of this many times the flips' own disagreement is taken by half

dot, per_image, energy = bench.linear.dot, bench.linear.per_image, bench.losses.energy


def turned_by(dials: Tensor, stage: bench.Stage, x: Tensor, gradient: bench.linear.Map) -> Tensor:
    """One stage under its dials: the logarithms of the scale and of the strength, and the step."""
    scale, strength, step = map(per_image, dials.unbind(-1))
    x = stage(x, gradient, lambda z: stage.cnn(z * scale.exp()) * (strength - scale).exp())
    return x - step * gradient(x)


class WithDials(nn.Module):
    """A network that has `bench.stages_of`, with three dials for each stage and three for all."""

    per_image = True

    def __init__(self, backbone: Any) -> None:
        super().__init__()
        self.backbone = backbone
        self.dials = nn.Parameter(torch.zeros(len(backbone.stages), 3))
        self.shared_dials = nn.Parameter(torch.zeros(1, 3))

    def forward(self, y: Tensor, physics: bench.Physics) -> Tensor:
        pairs = zip((self.dials + self.shared_dials).unbind(-2), self.backbone.stages, strict=True)
        return self.backbone(y, physics, stages=[functools.partial(turned_by, *pair) for pair in pairs])


@bench.register("auto")
class Auto(bench.FittedMethod):
    label = "Auto"
    full_budget = 100

    steps: NonNegativeInt = 100
    lr: NonNegativeFloat = 1.5e-4
    without: Literal["dials", "flips", "rotations", "blend"] | None = None  # for the ablation

    def network(self, model: Any, problem: bench.Problem) -> nn.Module:
        has_dials = self.without != "dials" and bench.stages_of(model)
        return problem.copy(WithDials(model) if has_dials else model, lambda name: True, if_used=True)

    def _outputs(self, network: nn.Module, y: Tensor, physics: bench.Physics) -> Tensor:
        """One for each flip, stacked."""
        turning = bench.flips.in_turn(network)
        return torch.stack([turning(y, physics) for _ in range(1 if self.without == "flips" else 4)])

    def learn(self, network: nn.Module, model: Any, problem: bench.Problem) -> None:
        """Both kinds of step are one pass with the same operators, so that a GPU can replay them as one graph."""
        y, physics, streams = problem.y, problem.physics, problem.streams
        count = y.new_zeros(())
        estimate = self._outputs(problem.frozen(model), y, physics).mean(0)
        memory = MEMORY if problem.slices == 1 else 0  # different slices must not be averaged
        period = math.inf if self.without == "rotations" else PERIOD

        def loss() -> Tensor:
            turn = torch.zeros_like(count) if self.without == "flips" else count.clone()
            rotating = count.add_(1) % period == 0
            noisier, target = (y, y) if physics.noiseless else physics.recorrupt(y, streams, ALPHA)
            turned = bench.losses.randomly_rotated(estimate, streams)
            scan = torch.where(rotating, physics.corrupt(physics.A(turned), streams), noisier)
            output = bench.flips.through_flip(network, scan, physics, turn)
            estimate.lerp_(output.detach(), (1 - memory) * ~rotating)
            return torch.where(rotating, energy(output - turned), physics.misfit(output, target))

        def rate(name: str) -> float:
            return self.lr * RATES.get(name.rpartition(".")[2], 1)

        problem.fit(network, loss, steps=self.steps, lr=rate, decay=True, betas=(0.9, 0.95))

    def answer(self, network: nn.Module, model: Any, problem: bench.Problem) -> bench.Result:
        """The blend, in which the adapted network's share is the smaller of two.

        One minimises Stein's estimate of the error in what was measured. It favours the network that was fitted to this
        noise, so it only catches a fit that went wrong. The other distrusts a change that is small beside ``spread``,
        the frozen network's disagreement with itself across the flips: such a change is largely fitted noise.
        """
        risk_before, before, spread = self._assess(problem.frozen(model), problem)
        risk_after, after, _ = self._assess(network, problem)
        change = after - before
        least_risk = 0.5 + (risk_before - risk_after) / (2 * dot(change, problem.physics.normal(change)))
        trust = 1 / (1 + (HALF_TRUSTED * spread / energy(change)) ** 3)
        share = torch.minimum(least_risk, trust).nan_to_num(0).clamp(0, 1)
        if self.without == "blend":
            share = torch.ones_like(share)
        image = before + per_image(share) * change.nan_to_num(0, 0, 0)
        return bench.Result(image, notes=[{"adapted_share": round(value, 3)} for value in share.tolist()])

    def _assess(self, network: nn.Module, problem: bench.Problem) -> tuple[Tensor, Tensor, Tensor]:
        """Stein's risk for the network's mean over the flips, that mean, and the flips' spread around it."""
        outputs = self._outputs(network, problem.y, problem.physics)

        def averaged(y: Tensor, physics: bench.Physics) -> Tensor:
            return (outputs if y is problem.y else self._outputs(network, y, physics)).mean(0)

        risk, mean = bench.losses.sure(averaged, problem.y, problem.physics, problem.streams.fork("risk"))
        return risk, mean, torch.stack([energy(output - mean) for output in outputs]).mean(0)
