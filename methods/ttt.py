"""TTT: all weights move under a normalised L1 data-consistency loss, until held-out k-space stops improving.

Source: Darestani, Liu and Heckel, "Test-Time Training Can Close the Natural Distribution Shift Performance Gap in Deep
Learning Based Compressed Sensing", ICML 2022. The loss is ``|A f(y) - y|₁ / |y|₁``. Held-out samples, with their mirror
points, are out of the input and the loss; the answer is one pass on all samples. Departures: the source also trains its
backbone with this loss added; the cap on steps and the patience are ours.
"""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor

import bench


@bench.register("ttt")
class TTT(bench.BatchedMethod):
    label = "TTT"
    modalities = ("mri",)
    full_budget = 1000
    search_space = {"lr": (1e-6, 3e-6, 1e-5, 3e-5, 1e-4), "held_out": (0.05, 0.1, 0.2)}

    variant: Literal["tuned", "paper"] = "tuned"
    steps: NonNegativeInt = 1000
    lr: NonNegativeFloat = 1e-5
    held_out: Annotated[float, Field(gt=0, lt=1)] = 0.05
    patience: PositiveInt = 50

    def solve(self, model: Any, problem: bench.Problem) -> bench.Result:
        y, network = problem.y, problem.copy(model, lambda name: True)
        kept, held = problem.physics.hold_out(self.held_out, problem.streams)
        stop = bench.EarlyStop(network, y, self.patience)

        def loss() -> Tensor:
            x = network(kept.weigh(y), kept)
            stop.offer(bench.losses.relative_error(x, y, held, 1))
            return bench.losses.relative_error(x, y, kept, 1)

        problem.fit(network, loss, steps=self.steps, lr=self.lr, stop=stop)
        stop.restore()
        notes = [{"stopped_at": int(step)} for step in stop.best.tolist()]
        return bench.Result(network(y, problem.physics), problem.adapted, notes)
