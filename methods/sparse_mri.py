"""SparseMRI: least squares with L1 penalties on wavelet coefficients and on total variation.

Source: Lustig, Donoho and Pauly, "Sparse MRI", 2007. It minimises ``|Ax - y|² + wavelet |Wx|₁ + tv |∇x|₁``, with
Daubechies' four taps. Departures: a primal-dual solver finds the exact minimum, where the source smooths the penalties
and uses conjugate gradients. The weights of its demo, 0.005 and 0.002, suit scans with no noise, so the variant
``tuned`` adds a multiple of the noise level to each. On complex scans, whose real and imaginary parts are penalised
apart, that variant takes a quarter of both weights: the whole blurs measured k-space.
"""

from typing import Any

from pydantic import NonNegativeFloat, NonNegativeInt
from torch import Tensor

import bench

MOVE = 0.02  # how far the penalties may move a pixel in a step; it only sets the speed of convergence
COMPLEX_SHARE = 0.25  # chosen on the validation scans of the data set raw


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
        is_complex = physics.channels > 1
        share = COMPLEX_SHARE if is_complex and self.variant == "tuned" else 1
        wavelet = share * (self.wavelet + self.wavelet_per_noise * sigma) / 2  # halved, like the misfit below
        tv = share * (self.tv + self.tv_per_noise * sigma) / 2
        penalties = [sparsity.wavelets(wavelet, x), sparsity.differences(tv)]
        weight = wavelet + tv
        step = MOVE / (weight.clamp_min(1e-4) if isinstance(weight, Tensor) else max(weight, 1e-4))
        dual_step = 1 / (step * sum(penalty.bound for penalty in penalties))
        if is_complex:  # the misfit and the penalties each get half of the longest dual step
            descent = sparsity.dual_descent(physics.gradient(y), step, 0.5 / step)
            return problem.follow(sparsity.primal_dual(x, descent, penalties, dual_step / 2, self.steps))

        def descend(x: Tensor, pull: Tensor) -> Tensor:
            return physics.proximal(x - step * pull, y, 1 / step)

        return problem.follow(sparsity.primal_dual(x, descend, penalties, dual_step, self.steps))
