"""BNN: an untrained decoder with Gaussian weights, fitted to the one measurement; the answer is a mean over its draws.

Source: Pang, Quan and Ji, "Self-supervised Bayesian Deep Learning for Image Recovery with Applications to Compressive
Sensing", ECCV 2020. With weights drawn from N(mu, s²), Adam minimises
``|A f - y|² + sigma² (0.05 sum(mu² + s²) - 0.25 sum(log s))`` until the misfit reaches the noise floor.
Departures: the decoder's widths, the starting ``s`` and the cap on steps are ours, not checked against the source.
"""

from typing import Any

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor, nn

import bench

WIDTHS, START = (16, 32, 64, 64, 64), -6.0  # of the decoder, fine to coarse; the first log s
by_image = bench.untrained.by_image


def prior_cost(means: list[Tensor], log_deviations: list[Tensor]) -> Tensor:
    """For each image: up to a constant, a quarter of the divergence of the weights from N(0, 2.5)."""
    terms = (0.05 * (mu**2 + (2 * log_s).exp()) - 0.25 * log_s for mu, log_s in zip(means, log_deviations, strict=True))
    return torch.stack([term.flatten(1).sum(1) for term in terms]).sum(0)


@bench.register("bnn")
class BNN(bench.BatchedMethod):
    label = "BNN"
    group = "Unsupervised"
    needs = None
    modalities = ("mri", "ct")
    full_budget = 10_000
    search_space = {"lr": (1e-5, 3e-5, 5e-5, 1e-4, 2e-4, 5e-4, 1e-3, 3e-3)}

    variant: bench.Variant = "tuned"
    steps: NonNegativeInt = 10_000
    lr: NonNegativeFloat = 1e-4
    draws: PositiveInt = 100

    def solve(self, model: Any, problem: bench.Problem) -> bench.Result:
        y, physics, streams = problem.y, problem.physics, problem.streams
        decoder = problem.copy(bench.untrained.Decoder(physics.size, WIDTHS), lambda name: True)
        means = bench.untrained.random_kernels(decoder, streams)
        log_deviations = nn.ParameterList(torch.full_like(mean, START) for mean in means.values())
        network, code = (
            nn.ModuleList([decoder, log_deviations]),
            streams.normal(y.new_empty(len(y), *decoder.code_shape)),
        )
        floor = bench.losses.noise_floor(y, physics, streams)
        variance = floor / physics.weigh(y).count_nonzero((1, 2, 3)).clamp_min(1)
        stop, last_streams = bench.EarlyStop(network, y, enough=floor), streams.fork("answer")

        def draw(source: bench.Streams) -> Tensor:
            def shake(mean: Tensor) -> Tensor:
                return source.normal(by_image(mean)).view_as(mean)

            pairs = zip(means.items(), log_deviations, strict=True)
            weights = {name: mean + log_s.exp() * shake(mean) for (name, mean), log_s in pairs}
            return torch.func.functional_call(decoder, weights, code)

        def loss() -> Tensor:
            stop.offer(misfit := physics.misfit(draw(streams), y))
            return misfit + variance * prior_cost([*map(by_image, means.values())], [*map(by_image, log_deviations)])

        problem.fit(network, loss, steps=self.steps, lr=self.lr, preview=lambda: decoder(code), stop=stop)
        stop.restore()
        notes = [
            {"stopped_at": int(step), "reached_floor": reached}
            for step, reached in zip(stop.best.tolist(), stop.stopped.tolist(), strict=True)
        ]
        return bench.Result(problem.average(lambda _: draw(last_streams), self.draws), problem.adapted, notes)
