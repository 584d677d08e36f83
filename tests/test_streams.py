import numpy as np
import pytest
import scipy.stats
import torch

from bench.streams import Streams


@pytest.mark.parametrize("rate", [0, 0.05, 1, 3.9, 4.1, 30, 1e5])
def test_poisson_counts_follow_scipys_distribution(rate):
    counts = Streams([0], "test").poisson(torch.full((1, 400_000), float(rate)))[0].numpy()
    values, frequencies = np.unique(counts, return_counts=True)
    assert np.array_equal(values, values.round())
    assert np.abs(frequencies.cumsum() / counts.size - scipy.stats.poisson.cdf(values, rate)).max() < 3e-3


def test_what_follows_a_poisson_draw_does_not_depend_on_its_rates():
    first, second, like = Streams([0], "test"), Streams([0], "test"), torch.ones(1, 100)
    first.poisson(like)
    second.poisson(50 * like)
    assert torch.equal(first.normal(like), second.normal(like))


def test_signs_are_balanced():
    signs = Streams([0], "test").signs(torch.ones(1, 10_000))
    assert set(signs.unique().tolist()) == {-1, 1}
    assert abs(signs.mean()) < 0.04
