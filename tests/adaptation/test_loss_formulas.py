"""Each loss against its formula, written out again in numpy. Only the random draws are shared with the product."""

import numpy as np
import pytest
import torch

import bench
from bench.streams import Streams

SIZE, SIGMA, SEEDS, WEIGHT, GAIN = (13, 15), 0.1, [3, 4], 0.7, 1.3
MASK = bench.make_mask("gaussian", SIZE, 0.3).float().numpy()
PLANE = (-2, -1)


def spectrum(x):
    return np.fft.fftshift(np.fft.fft2(np.fft.ifftshift(x, PLANE), norm="ortho"), PLANE)


def image(k):
    return np.fft.fftshift(np.fft.ifft2(np.fft.ifftshift(k, PLANE), norm="ortho"), PLANE).real


def measured(x):
    return MASK * spectrum(x)


def unseen(x):
    """The part outside the mask and its mirror. At odd sizes the mirror is a plain flip."""
    return image(spectrum(x) * (1 - MASK) * (1 - MASK[::-1, ::-1]))


def energy(x):
    return (abs(x) ** 2).sum(PLANE)


def network(k, gain=GAIN):
    """It is not linear, so that its output has a part that the scan does not see."""
    return np.tanh(gain * image(k))


def as_complex(y):
    return y[:, 0].double().numpy() + 1j * y[:, 1].double().numpy()


class Case:
    """The product's inputs, and in ``draws`` a twin of its random streams."""

    def __init__(self, x):
        self.x, self.physics = x, bench.MRI(MASK, SIGMA)
        self.y = self.physics.measure(x)
        self.gain = torch.tensor(GAIN, requires_grad=True)
        self.streams, self.draws = Streams(SEEDS, "test"), Streams(SEEDS, "test")

    def f(self, y, physics):
        return torch.tanh(self.gain * physics.start(y))

    def recorrupted(self):
        noise = SIGMA * MASK * as_complex(self.draws.normal(self.y))
        return as_complex(self.y) + noise, as_complex(self.y) - noise

    def check(self, loss, formula):
        """``formula(gain)`` must give the value for each image, and by a central difference the gradient."""
        np.testing.assert_allclose(loss.detach(), formula(GAIN), rtol=1e-4)
        slope = (formula(GAIN + 1e-5) - formula(GAIN - 1e-5)).sum() / 2e-5
        assert float(torch.autograd.grad(loss.sum(), self.gain)[0]) == pytest.approx(slope, rel=1e-3)


@pytest.fixture
def case(images):
    return Case(images(SIZE, len(SEEDS)))


def test_the_dual_domain_loss_and_where_it_stops_gradients(case):
    noisier, target = case.recorrupted()
    stopped = network(noisier)
    error = np.sign(case.draws.normal(case.x)[:, 0].numpy()) * (network(measured(stopped)) - stopped)

    def formula(gain):
        z = network(noisier, gain)
        return energy(measured(z) - target) + WEIGHT * energy(network(measured(stopped + error), gain) - (z - error))

    case.check(bench.losses.dual_domain_loss(case.f, case.y, case.physics, case.streams, WEIGHT), formula)


def test_the_anchored_loss(case):
    noisier, target = case.recorrupted()
    anchor = case.x.flip(3)

    def formula(gain):
        z = network(noisier, gain)
        return energy(measured(z) - target) + WEIGHT * energy(unseen(z - anchor[:, 0].numpy()))

    case.check(bench.losses.anchored_loss(case.f, case.y, anchor, case.physics, case.streams, WEIGHT), formula)


@pytest.mark.parametrize("photons", [5, 300])
def test_the_null_loss_with_its_noise_on(case, photons):
    """Where the estimate is negative there are no photons, and so no noise."""
    shifted = case.x - 0.1
    estimate, counts = shifted[:, 0].double().numpy(), case.draws.poisson(photons * shifted)[:, 0].numpy()
    noise = np.where(estimate > 0, counts / photons - estimate, 0)
    assert (estimate < 0).any()
    assert noise.var() == pytest.approx(estimate.clip(0).mean() / photons, rel=0.3)

    def formula(gain):
        return energy(unseen(network(measured(estimate + noise), gain) - (estimate - noise)))

    case.check(bench.losses.null_loss(case.f, shifted, case.physics, case.streams, photons), formula)
