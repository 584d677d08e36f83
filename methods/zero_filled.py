"""The inverse FFT with zeros where nothing was sampled: x = Re(A^H y).

For complex multi-coil scans it is the root sum of squares of the coils' images, with the phase of A^H y.
"""

from typing import Any

import torch
from torch import Tensor

import bench


@bench.register("zero_filled")
class ZeroFilled(bench.BatchedMethod):
    label = "Zero-filled"
    group = "Classic"
    needs = None
    modalities = ("mri",)
    as_measured = True

    def solve(self, model: Any, problem: bench.Problem) -> Tensor:
        x = problem.physics.start(problem.y)
        if not isinstance(problem.physics, bench.SENSE):
            return x
        x[:, 0] += (x == 0).all(1)  # where there is no map, the image is taken as real
        return x / torch.linalg.vector_norm(x, dim=1, keepdim=True) * problem.physics.A_adjoint(problem.y, rss=True)
