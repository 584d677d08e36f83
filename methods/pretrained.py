"""The frozen backbone.

Under the protocol ``redrawn`` it is the mean of the outputs for ``steps`` measurements: the control that shows what
scanning again gains with no adaptation at all.
"""

from typing import Any

from pydantic import NonNegativeInt
from torch import Tensor

import bench


@bench.register("pretrained")
class Pretrained(bench.BatchedMethod):
    label = "Pre-trained"
    group = "Supervised"
    redraws = True

    steps: NonNegativeInt = 200

    def planned_steps(self, redrawn: bool) -> int:
        return self.steps if redrawn else 0

    def solve(self, model: Any, problem: bench.Problem) -> Tensor:
        network, terms = problem.copy(model), max(self.planned_steps(problem.redrawn), 1)
        return problem.average(lambda y: network(y, problem.physics), terms, curve=problem.redrawn)
