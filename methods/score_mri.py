"""Score-MRI: predictor-corrector sampling from a score model, with a k-space projection after each step.

Source: Chung and Ye, "Score-based Diffusion Models for Accelerated MRI", 2022. Departures: the network is a DRUNet, not
NCSN++, and the training budget is ours. Projecting onto a noisy ``y`` to the end would keep its noise. So ``y`` is
brought up to the sampler's noise level before each projection, and the projections end where that level falls below
``y``'s own. That samples the posterior exactly for a Gaussian prior whose frequencies are independent.
"""

from itertools import pairwise
from typing import Any

import torch
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

import bench


def _norm(x: Tensor) -> Tensor:
    return bench.losses.energy(x).sqrt().clamp_min(1e-20).view(-1, 1, 1, 1)


@bench.register("score_mri")
class ScoreMRI(bench.Trained):
    label = "Score-MRI"
    needs = "score"
    modalities = ("mri",)
    full_budget = 2000
    recipe = {"architecture": "score", "objective": "score_matching", "steps": 500_000, "batch": 1, "lr": 2e-4}

    steps: NonNegativeInt = 2000
    snr: PositiveFloat = 0.16
    draws: PositiveInt = 1

    def solve(self, model: Any, problem: bench.Problem) -> Tensor:
        denoise = problem.frozen(model)
        return problem.average(lambda _: self._sample(denoise, problem), self.draws)

    def _sample(self, denoise: Any, problem: bench.Problem) -> Tensor:
        y, physics, streams = problem.y, problem.physics, problem.streams
        zero = torch.zeros_like(physics.start(y))
        unit, noise = streams.normal(zero), physics.make_consistent(zero, physics.noise_like(y, streams))
        level = _norm(noise) / _norm(unit - physics.project_null(unit)) * (not physics.noiseless)

        def project(x: Tensor, sigma: Tensor) -> Tensor:
            extra = (sigma**2 - level**2).relu().sqrt() * streams.normal(x)
            return torch.where(sigma >= level, physics.make_consistent(x, y + physics.A(extra)), x)

        sigmas = denoise.sigma(torch.linspace(1, 0, self.steps + 1, device=y.device))
        x = project(sigmas[0] * streams.normal(zero), sigmas[0])
        for above, sigma in pairwise(sigmas):
            kept = (sigma / above) ** 2
            x = project(denoise(x, above).lerp(x, kept) + sigma * (1 - kept).sqrt() * streams.normal(x), sigma)
            score, shake = (denoise(x, sigma) - x) / sigma**2, streams.normal(x)
            step = 2 * (self.snr * _norm(shake) / _norm(score)) ** 2
            # With no projection to follow, correcting what was measured would forget y.
            x = project(x + physics.project_null(step * score + (2 * step).sqrt() * shake), sigma)
        x = denoise(x, sigmas[-1])
        return physics.make_consistent(x, y) if physics.noiseless else x
