"""The inverse FFT with zeros where nothing was sampled: x = Re(A^H y)."""

from typing import Any

from torch import Tensor

import bench


@bench.register("zero_filled")
class ZeroFilled(bench.BatchedMethod):
    label = "Zero-filled"
    group = "Classic"
    needs = None
    modalities = ("mri",)

    def solve(self, model: Any, problem: bench.Problem) -> Tensor:
        return problem.physics.start(problem.y)
