"""Filtered back-projection with the ramp filter and linear interpolation."""

from typing import Any

from torch import Tensor

import bench


@bench.register("fbp")
class FBP(bench.BatchedMethod):
    label = "FBP"
    group = "Classic"
    needs = None
    modalities = ("ct",)

    def solve(self, model: Any, problem: bench.Problem) -> Tensor:
        return problem.physics.start(problem.y)
