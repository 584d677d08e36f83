"""AdaptNet on the fast engine against a loop in plain PyTorch, which shares only its weights and random numbers."""

import pytest
import torch
import torch.nn.functional as F
from torch.fft import fft2, fftshift, ifft2, ifftshift

import bench
from bench.metrics import psnr
from bench.speed.cases import CASES, Timed, Workload

OPTIONS = {"lr": 1e-3, "alpha": 0.3, "null_weight": 0.1, "photons": 300, "draws": 1, "flips": False}
PLANE = (-2, -1)


class PlainAdaptNet:
    def __init__(self, weights, mask, sigma):
        self.weights, self.mask, self.sigma = weights, ifftshift(mask, PLANE), sigma
        self.unseen = self.mask + self.mask.flip(PLANE).roll((1, 1), PLANE) == 0
        self.steps = torch.zeros(13, requires_grad=True)
        self.filters = torch.zeros(13, 2, 1, 1, 3, 3)
        self.filters[:, 0, 0, 0, 1, 1] = 1
        self.filters.requires_grad_()

    def measure(self, x):
        return self.mask * fft2(x, norm="ortho")

    def samples(self, y):
        """From the product's layout of k-space to that of `measure`."""
        centred = ifftshift(torch.complex(y[:, :1], y[:, 1:]), PLANE)
        return self.mask * fft2(fftshift(ifft2(centred), PLANE))

    def gradient(self, x, k):
        return ifft2(self.measure(x) - k, norm="ortho").real

    def stage(self, number, x, k):
        x = features = x - self.weights[f"stages.{number}.step"] * self.gradient(x, k)
        for layer in range(9):
            name = f"stages.{number}.cnn.convs.{layer}"
            features = F.conv2d(features, self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias"), padding=1)
            features = features.relu() if 1 <= layer <= 6 else features
        return x + features

    def block(self, number, x, k):
        x = x - self.steps[number] * self.gradient(x, k)
        first, second = self.filters[number]
        return x + F.conv2d(F.conv2d(x, first, padding=1), second, padding=1)

    def network(self, k):
        x = ifft2(k, norm="ortho").real
        for number in range(12):
            x = self.block(number, self.stage(number, x, k), k)
        return self.block(12, x, k)

    def adapt(self, y, steps):
        k, streams, alpha, photons = self.samples(y), bench.Streams([0], "adapt"), OPTIONS["alpha"], OPTIONS["photons"]
        optimiser = torch.optim.Adam([self.steps, self.filters], OPTIONS["lr"])
        with torch.no_grad():
            estimate = self.network(k)
        for _ in range(steps):
            noise = self.sigma * self.samples(streams.normal(y))
            misfit = self.measure(self.network(k + alpha * noise)) - (k - noise / alpha)
            shot = streams.poisson(photons * estimate) / photons - estimate.relu()
            error = self.network(self.measure(estimate + shot)) - (estimate - shot)
            unseen = self.unseen * fft2(error, norm="ortho")
            optimiser.zero_grad()
            (misfit.abs().square().sum() + OPTIONS["null_weight"] * unseen.abs().square().sum()).backward()
            optimiser.step()
        with torch.no_grad():
            return self.network(k + alpha * self.sigma * self.samples(streams.normal(y)))


@pytest.mark.benchmark(group="plain loop")
@pytest.mark.parametrize("timed", ["plain", "fast"])
def test_ten_steps(benchmark, tiny, rounds, timed):
    case = Timed(CASES["adaptnet"], "fast", Workload(samples=1, size=(16, 16) if tiny else None, device="cpu"))
    steps = 2 if tiny else 10

    def plain():
        return PlainAdaptNet(case.model.state_dict(), case.physics.mask, case.physics.sigma).adapt(case.y, steps)

    def fast():
        return bench.get_method("adaptnet", steps=steps, **OPTIONS).adapt(case.model, case.y, case.physics).image

    one, other = (plain, fast) if timed == "plain" else (fast, plain)
    images = other(), benchmark.pedantic(one, rounds=rounds)
    first, second = (psnr(image[0, 0].numpy(), case.x[0, 0].numpy()) for image in images)
    assert first == pytest.approx(second, abs=0.05)
