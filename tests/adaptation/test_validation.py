import pytest
import torch
from torch import nn

import bench
from bench.adaptation.validation import HeldOutSamples, Shrinking, SplitNoise

SIZE = (96, 96)
SHARES = [share / 20 for share in range(21)]


class Filter(nn.Module):
    """Weighs each frequency by a number of its own, so that it can learn a scan's noise by heart."""

    def __init__(self, start):
        super().__init__()
        self.weights = nn.Parameter(torch.full((1, 2, *SIZE), start))

    def forward(self, y, physics):
        return physics.A_adjoint(self.weights[:, :, None] * y)


def scan(sigma, seed=0, signal=1.0):
    physics = bench.SENSE(torch.ones(SIZE), torch.ones(1, *SIZE), sigma)
    x = signal * torch.randn(1, 2, *SIZE, generator=torch.Generator().manual_seed(seed))
    return x, bench.Problem(physics.measure(x, seed), physics, [seed], bench.Engine(name="plain"))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("start", [0.2, 0.55, 0.8])
@torch.no_grad()
def test_the_share_is_near_the_true_best_although_the_noise_was_fitted(start, seed):
    """A weight of 1 reproduces the scan, noise and all. The best share lies between 0 and 0.8 here."""
    x, problem = scan(0.5, seed)
    network, split = Filter(start), SplitNoise(problem, 0.4)
    shrinking = Shrinking(network)

    def best_share(error):
        network.weights.fill_(1)
        return shrinking.keep_best(SHARES, error, problem.y)[0]

    true = best_share(lambda: bench.losses.energy(network(split.fitted, problem.physics) - x))
    assert true < 0.8
    assert best_share(lambda: split.error(network)) == pytest.approx(true, abs=0.16)
    assert best_share(lambda: problem.physics.misfit(network(problem.y, problem.physics), problem.y)) == 1


def test_the_noises_of_each_pair_are_uncorrelated():
    _, problem = scan(1.0, signal=0)
    split = SplitNoise(problem, 0.4)
    noisier, target = split.pair()
    assert abs((noisier * target).mean()) < 0.08  # it is 0.16 if the split's own noise is forgotten
    assert noisier.std() == pytest.approx(1.16, abs=0.02)


def test_the_network_never_sees_the_samples_that_judge_it():
    _, problem = scan(0.1)
    split, seen = HeldOutSamples(problem, 0.1), []

    def network(y, physics):
        seen.append(y != 0)
        return physics.A_adjoint(y)

    assert split.error(network).item() == pytest.approx(1, abs=1e-4)
    for _ in range(3):
        assert split.loss(network, 0.3, torch.tensor(0.0)).item() == pytest.approx(1, abs=1e-4)
    assert seen[0].float().mean().item() == pytest.approx(0.9, abs=0.02)
    assert not any((each & ~seen[0]).any() for each in seen[1:])


@torch.no_grad()
def test_a_change_that_is_not_finite_is_taken_back():
    network = Filter(0.5)
    shrinking = Shrinking(network)
    network.weights.fill_(torch.nan)
    assert shrinking.keep_best([0, 1], lambda: network.weights.mean()[None], torch.zeros(1)) == [0]
    assert (network.weights == 0.5).all()
