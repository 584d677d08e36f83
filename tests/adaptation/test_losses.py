import numpy as np
import pytest
import torch
import torch.nn.functional as F

import bench
from bench.streams import Streams

PHYSICS = {
    "complex": lambda: bench.MRI(bench.make_mask("gaussian", (24, 24), 0.4), 0.1),
    "real": lambda: bench.MRI(bench.make_mask("gaussian", (24, 24), 0.4), 0.1, "real"),
    "ct": lambda: bench.CT(24, 12, 5e3),
}


@pytest.mark.parametrize("alpha", [0.5, 1])
@pytest.mark.parametrize("kind", PHYSICS)
def test_the_range_loss_ranks_networks_as_the_true_error_does(images, kind, alpha):
    """Between a network that copies noise and one that smooths, it differs by what the error in the range does."""
    physics, x = PHYSICS[kind](), images((24, 24), 1).expand(3000, -1, -1, -1)
    y, estimated, true, naive = physics.measure(x), [], [], []
    for width in (1, 3):

        def smooth(y, physics, width=width):
            return F.avg_pool2d(physics.start(y), width, 1, width // 2)

        loss, output = bench.losses.range_loss(smooth, y, physics, Streams(range(len(y)), "test"), alpha)
        estimated.append(loss.mean())
        true.append(physics.misfit(output, physics.A(x)).mean())
        naive.append(physics.misfit(output, y).mean())
    bias_without_recorruption = abs(np.diff(naive) - np.diff(true))
    assert abs(np.diff(estimated) - np.diff(true)) < 0.03 * bias_without_recorruption


def test_without_noise_the_target_is_the_measurement():
    physics, y = bench.MRI(torch.ones(64, 64)), torch.zeros(1, 2, 64, 64)
    noisier, target = physics.recorrupt(y, Streams([0], "test"), 0.3)
    assert torch.equal(target, y)
    assert noisier.std() == pytest.approx(2 / 255, rel=0.03)


def test_the_null_loss_is_blind_to_what_the_scan_sees(images):
    physics, x = PHYSICS["complex"](), images((24, 24), 1)

    def loss(output):
        return bench.losses.null_loss(lambda y, physics: output, x, physics, Streams([0], "test"), 1e9)

    assert loss(x + physics.normal(x.flip(2))) < 1e-4
    hidden = physics.project_null(x.flip(2))
    assert loss(x + hidden) == pytest.approx(float(hidden.square().sum()), rel=0.01)


def test_a_linear_toy_model_approaches_the_oracle_wiener_filter(images, scores):
    """Two filters in series, the second at zero, must get going: here on plain denoising, with no backbone stage."""

    class Identity(torch.nn.Module):
        def forward(self, y, physics):
            return physics.start(y)

    x, physics = images((96, 96), 1), bench.MRI(torch.ones(96, 96), 0.1)
    y = physics.measure(x)
    method = bench.get_method("adaptnet", steps=300, lr=0.005, alpha=0.5, null_weight=0, draws=64, attach=[])
    adapted = method.adapt(Identity(), y, physics).image
    power = torch.fft.fft2(x, norm="ortho").abs() ** 2
    oracle = torch.fft.ifft2(torch.fft.fft2(physics.start(y)) * power / (power + 0.1**2)).real
    start, end, best = (scores(image, x)[0] for image in (physics.start(y), adapted, oracle))
    assert end - start > 0.7 * (best - start)
