"""The frozen backbone.

Under the protocol ``redrawn`` it is the mean of the outputs for ``steps`` measurements: the control that shows what
scanning again gains with no adaptation at all.
"""

from typing import Any

from pydantic import NonNegativeInt

import bench


@bench.register("pretrained")
class Pretrained(bench.BatchedMethod):
    label = "Pre-trained"
    group = "Supervised"
    redraws = True

    steps: NonNegativeInt = 200

    def solve(self, model: Any, problem: bench.Problem) -> bench.Result:
        network, physics = problem.copy(model), problem.physics
        if not problem.redrawn:
            return bench.Result(network(problem.y, physics), steps=0)
        return bench.Result(problem.average(lambda y: network(y, physics), max(self.steps, 1)))
