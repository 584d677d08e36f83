"""TTT: all weights move under a normalised L1 data-consistency loss, until held-out k-space stops improving.

Source: Darestani, Liu and Heckel, "Test-Time Training Can Close the Natural Distribution Shift Performance Gap in Deep
Learning Based Compressed Sensing", ICML 2022. The loss is ``|A f(y) - y|₁ / |y|₁``. Held-out samples, with their mirror
points, are out of the input and the loss; the answer is one pass on all samples. Departures: the source also trains its
backbone with this loss added; the cap on steps and the patience are ours.

The errors of different slices cannot be compared. So a group is validated on the same few slices, every tenth step.
"""

import math
from typing import Annotated, Any

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor, nn

import bench

GROUP_PERIOD = 10  # steps from one validation of a group to the next


@bench.register("ttt")
class TTT(bench.FittedMethod):
    label = "TTT"
    modalities = ("mri",)
    reuses_steps = True
    full_budget = 1000
    search_space = {"lr": (1e-6, 3e-6, 1e-5, 3e-5, 1e-4), "held_out": (0.05, 0.1, 0.2)}

    variant: bench.Variant = "tuned"
    steps: NonNegativeInt = 1000
    lr: NonNegativeFloat = 1e-5
    held_out: Annotated[float, Field(gt=0, lt=1)] = 0.05
    patience: PositiveInt = 50

    def network(self, model: Any, problem: bench.Problem) -> nn.Module:
        return problem.copy(model, lambda name: True, if_used=True)

    def learn(self, network: nn.Module, model: Any, problem: bench.Problem) -> list[dict[str, int]]:
        y, alone = problem.y, problem.slices == 1
        kept, held = problem.per_slice(lambda: problem.physics.hold_out(self.held_out, problem.streams))
        every = 1 if alone else GROUP_PERIOD
        stop = problem.kept(bench.EarlyStop(network, y, math.ceil(self.patience / every)))

        def loss() -> Tensor:
            x = network(kept.restrict(y), kept)
            if alone:
                stop.offer(bench.losses.relative_error(x, y, held, 1))
            return bench.losses.relative_error(x, y, kept, 1)

        def held_out_error() -> Tensor:
            return bench.losses.relative_error(network(kept.restrict(y), kept), y, held, 1)

        validation = None if alone else held_out_error
        problem.fit(network, loss, steps=self.steps, lr=self.lr, stop=stop, validation=validation, every=every)
        stop.restore()
        return [{"stopped_at": min(int(offers) * every, self.steps)} for offers in stop.best.tolist()]
