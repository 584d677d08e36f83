"""The frozen backbone.

Under the protocol ``redrawn`` it is the mean of the outputs for ``steps`` measurements: the control that shows what
scanning again gains with no adaptation at all. With ``flips`` it is the mean over the four flips of the image: the
control for methods that average in that way.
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
    flips: bool = False

    def planned_steps(self, redrawn: bool) -> int:
        return self.steps if redrawn else 0

    def planned_passes(self, physics: bench.Physics) -> tuple[float, float]:
        return 0, 4 if self.flips else 1

    def solve(self, model: Any, problem: bench.Problem) -> Tensor:
        network = bench.flips.in_turn(problem.frozen(model)) if self.flips else problem.frozen(model)
        terms = max(self.planned_steps(problem.redrawn), 4 if self.flips else 1)
        return problem.average(lambda y: network(y, problem.physics), terms, curve=problem.redrawn)
