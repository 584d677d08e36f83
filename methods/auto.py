"""Auto: adapts quickly through all four flips, and keeps only as much of the change as the scan supports.

Our own method; docs/auto.md explains it. It has no setting to choose.

Split      The scan is divided once into a part that is fitted and a part that judges the fit. Complex multi-coil
           k-space, whose noise level is seldom known well, is divided by samples. Other scans are divided by noise.
Dials      A few numbers that take large steps, and so undo a change of noise level within tens of steps. `general` has
           its own. A network of stages gets three for each stage, and three for all; see `turned_by`.
Fit        Dials, biases and weights move together, at rates that fall linearly to zero. Each step reads the scan
           through the next flip. The fit stops when the judging part has seen no progress for a while.
Blend      The parameters keep that share of their change which the judging part likes best, which may be none.
Answer     The mean over the flips.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, Literal

import torch
from pydantic import NonNegativeFloat, NonNegativeInt
from torch import Tensor, nn

import bench

Errors = Callable[[], Tensor]  # one value an image

EVERY, PATIENCE = 10, 4  # the steps from one judgement to the next, and the judgements without progress that end a fit
SHARES = (0, 0.25, 0.5, 0.75, 1)
TURNS = (0, 3, 1, 2)  # the flips; the first two differ most

# Rates are in units of the option lr, by the last part of a parameter's name.
NOISE_RATES = {"shared_dials": 270, "dials": 67, "step": 67, "bias": 6}
ALPHA = 0.4
PERIOD = 5  # of the steps on a rotated estimate
MEMORY = 0.8  # of the running estimate

SAMPLE_RATES = {"shared_dials": 200, "dials": 200, "share": 40, "bias": 18, "weight": 6}
JUDGING_SHARE, LOSS_SHARE = 0.08, 0.2
STRIP = 32  # pixels along the readout
ANSWER_FLIPS = {256 * 256: 4, 320 * 320: 2}  # by the most pixels of a slice; a larger one gets a single pass

per_image, energy = bench.linear.per_image, bench.losses.energy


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

    def pieces(self, y: Tensor, physics: bench.Physics) -> tuple[Tensor, bench.Physics] | None:
        return bench.strips(y, physics, STRIP) if isinstance(physics, bench.SENSE) else None

    def planned_passes(self, physics: bench.Physics) -> tuple[float, float]:
        return 3.5 * self._steps(physics), len(self._turns(physics))

    def _steps(self, physics: bench.Physics) -> int:
        """Multi-coil k-space takes half: its steps are dear, and the other half gains next to nothing."""
        return math.ceil(self.steps / 2) if isinstance(physics, bench.SENSE) else self.steps

    def learn(self, network: nn.Module, model: Any, problem: bench.Problem) -> list[dict[str, float]]:
        by_samples = isinstance(problem.physics, bench.SENSE)
        loss, error = self._by_samples(network, problem) if by_samples else self._by_noise(network, model, problem)
        rates, steps = SAMPLE_RATES if by_samples else NOISE_RATES, self._steps(problem.physics)
        shrinking = bench.validation.Shrinking(network)
        stop = None if self.without == "blend" else bench.EarlyStop(network, problem.y, PATIENCE)
        problem.fit(
            network,
            loss,
            steps=steps,
            lr=lambda name: self.lr * rates.get(name.rpartition(".")[2], 1),
            decay=True,
            betas=(0.9, 0.95),
            stop=stop,
            validation=error,
            every=EVERY,
        )
        if not stop:
            return [{"adapted_share": 1}] * len(problem.y)
        shares = shrinking.keep_best(SHARES, lambda: problem.validate(error), problem.y)
        ends = torch.where(stop.stopped, (stop.best + PATIENCE) * EVERY, steps).clamp_max(steps).tolist()
        return [{"adapted_share": share, "stopped_at": int(end)} for share, end in zip(shares, ends, strict=True)]

    def _turn(self, count: Tensor) -> Tensor:
        """The flip of the next step, which it counts."""
        return (count.add_(1) - 1) * (self.without != "flips")

    def _by_samples(self, network: nn.Module, problem: bench.Problem) -> tuple[Errors, Errors]:
        """The loss and the judge's error, both of which predict samples that the network was not given."""
        split, count = bench.validation.HeldOutSamples(problem, JUDGING_SHARE), problem.y.new_zeros(())
        return lambda: split.loss(network, LOSS_SHARE, self._turn(count)), lambda: split.error(network)

    def _by_noise(self, network: nn.Module, model: Any, problem: bench.Problem) -> tuple[Errors, Errors]:
        """The loss and the judge's error.

        Four steps in five take the range loss. The fifth reconstructs a simulated scan of the rotated running estimate,
        which reaches the null space. Both are one pass with the same operators, so a GPU replays them as one graph.
        """
        physics, streams = problem.physics, problem.streams
        split, count = bench.validation.SplitNoise(problem, ALPHA), problem.y.new_zeros(())
        estimate = problem.frozen(model)(split.fitted, physics).clone()
        memory = MEMORY if problem.slices == 1 else 0  # different slices must not be averaged
        period = math.inf if self.without == "rotations" else PERIOD

        def loss() -> Tensor:
            turn = self._turn(count)
            rotating = count % period == 0
            noisier, target = split.pair()
            turned = bench.losses.randomly_rotated(estimate, streams)
            scan = torch.where(rotating, physics.corrupt(physics.A(turned), streams), noisier)
            output = bench.flips.through_flip(network, scan, physics, turn)
            estimate.lerp_(output.detach(), (1 - memory) * ~rotating)
            return torch.where(rotating, energy(output - turned), physics.misfit(output, target))

        return loss, lambda: split.error(network)

    def _turns(self, physics: bench.Physics) -> tuple[int, ...]:
        """The answer's flips. A large slice of many coils gets fewer, since they take most of a volume's time."""
        pixels = math.prod(physics.size) if isinstance(physics, bench.SENSE) else 0
        count = next((count for most, count in ANSWER_FLIPS.items() if pixels <= most), 1)
        return TURNS[: 1 if self.without == "flips" else count]

    def answer(self, network: nn.Module, model: Any, problem: bench.Problem) -> Tensor:
        y, physics = problem.y, problem.physics
        outputs = [bench.flips.through_flip(network, y, physics, y.new_tensor(turn)) for turn in self._turns(physics)]
        return torch.stack(outputs).mean(0)
