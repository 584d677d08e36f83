"""SparseMRI: least squares with L1 penalties on wavelet coefficients and on total variation.

Source: Lustig, Donoho and Pauly, "Sparse MRI", 2007. It minimises ``|Ax - y|² + wavelet |Wx|₁ + tv |∇x|₁``, with
Daubechies' four taps. Departures: a primal-dual solver finds the exact minimum, where the source smooths the penalties
and uses conjugate gradients. The weights of its demo, 0.005 and 0.002, suit scans with no noise, so the variant
``tuned`` adds a multiple of the noise level to each.
"""

from typing import Any

from pydantic import NonNegativeFloat, NonNegativeInt
from torch import Tensor

import bench

MOVE = 0.02  # how far the penalties may move a pixel in a step; it only sets the speed of convergence


@bench.register("sparse_mri")
class SparseMRI(bench.BatchedMethod):
    label = "SparseMRI"
    group = "Classic"
    needs = None
    modalities = ("mri",)
    full_budget = 200
    search_space = {"tv_per_noise": (0.1, 0.2, 0.3, 0.45, 0.6, 0.9), "wavelet_per_noise": (0.0, 0.05, 0.1, 0.2, 0.4)}

    variant: bench.Variant = "tuned"
    steps: NonNegativeInt = 200
    wavelet: NonNegativeFloat = 0.005
    tv: NonNegativeFloat = 0.002
    wavelet_per_noise: NonNegativeFloat = 0
    tv_per_noise: NonNegativeFloat = 0

    def solve(self, model: Any, problem: bench.Problem) -> Tensor:
        y, physics, sparsity = problem.y, problem.physics, bench.sparsity
        x = physics.start(y)
        sigma = bench.linear.per_image(physics.sigma) if isinstance(physics.sigma, Tensor) else physics.sigma
        wavelet = (self.wavelet + self.wavelet_per_noise * sigma) / 2  # halved, like the misfit below
        tv = (self.tv + self.tv_per_noise * sigma) / 2
        penalties = [sparsity.wavelets(wavelet, x), sparsity.differences(tv)]
        weight = wavelet + tv
        step = MOVE / (weight.clamp_min(1e-4) if isinstance(weight, Tensor) else max(weight, 1e-4))

        def descend(x: Tensor, pull: Tensor) -> Tensor:
            return physics.proximal(x - step * pull, y, 1 / step)

        dual_step = 1 / (step * sum(penalty.bound for penalty in penalties))
        return problem.follow(sparsity.primal_dual(x, descend, penalties, dual_step, self.steps))
