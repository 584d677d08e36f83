"""ASGLD: an untrained skip network on the starting image, sampled by Langevin dynamics around the noise floor.

Source: Wang, Li and Ji, "Self-supervised Deep Image Restoration via Adaptive Stochastic Gradient Langevin Dynamics",
CVPR 2022. Adam minimises ``L = |A f - y|²``; after each step the kernels get noise of deviation
``4 lr exp(40 (L* / L - 1))``, with ``L*`` the noise floor. The answer is the mean of the outputs after the first fifth
of the steps. Departures: the network is ours, with skips only from quarter resolution down; and the exponent is
capped at 0, since a dip below the floor would otherwise bring noise as large as the kernels themselves.
"""

from typing import Any

import torch
from pydantic import NonNegativeFloat, NonNegativeInt
from torch import Tensor

import bench

WIDTHS = (16, 32, 64, 64, 64)


@bench.register("asgld")
class ASGLD(bench.BatchedMethod):
    label = "ASGLD"
    group = "Unsupervised"
    needs = None
    modalities = ("mri", "ct")
    full_budget = 10_000
    search_space = {"lr": (1e-4, 3e-4, 1e-3, 2e-3, 3e-3, 5e-3, 1e-2, 2e-2)}

    variant: bench.Variant = "tuned"
    steps: NonNegativeInt = 10_000
    lr: NonNegativeFloat = 2e-3

    def solve(self, model: Any, problem: bench.Problem) -> bench.Result:
        y, physics, streams = problem.y, problem.physics, problem.streams
        network = problem.copy(bench.untrained.SkipNetwork(physics.size, WIDTHS), lambda name: True)
        kernels, start = bench.untrained.random_kernels(network, streams), physics.start(y)
        floor = bench.losses.noise_floor(y, physics, streams)
        latest, total, done = torch.full_like(floor, torch.inf), torch.zeros_like(start), y.new_zeros(())
        burn_in = self.steps // 5

        def loss() -> Tensor:
            with torch.no_grad():
                deviation = 4 * self.lr * (40 * (floor / latest - 1)).clamp_max(0).exp()
                for kernel in map(bench.untrained.by_image, kernels.values()):
                    kernel.addcmul_(deviation.view(-1, 1, 1, 1, 1), streams.normal(kernel))
            misfit = physics.misfit(output := network(start), y)
            latest.copy_(misfit.detach())
            total.add_(output.detach() * (done >= burn_in))
            done.add_(1)
            return misfit

        def answer() -> Tensor:
            return total / (done - burn_in) if done > burn_in else network(start)

        problem.fit(network, loss, steps=self.steps, lr=self.lr, preview=answer)
        notes = [{"misfit_over_floor": ratio} for ratio in (physics.misfit(network(start), y) / floor).tolist()]
        return bench.Result(answer(), problem.adapted, notes)
