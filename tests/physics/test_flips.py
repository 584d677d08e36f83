import numpy as np
import pytest
import torch

import bench
from bench.physics.coils import birdcage_maps
from bench.physics.flips import Flipped
from bench.physics.linear import dot

AXES = [(), (3,), (2,), (2, 3)]


@pytest.mark.parametrize("turn", range(6))
@pytest.mark.parametrize("size", [(16, 18), (17, 19), (16, 19)])
def test_a_flipped_scan_is_a_scan_of_the_flipped_image_through_the_reflected_mask(images, size, turn):
    x, mask, axes = images(size, 2), bench.make_mask("gaussian", size, 0.3), AXES[turn % 4]
    reflected = np.fft.ifftshift(mask.numpy())
    for axis in axes:  # frequency k goes to -k
        reflected = np.take(reflected, -np.arange(size[axis - 2]), axis - 2)
    physics, other = bench.MRI(mask), bench.MRI(np.fft.fftshift(reflected))
    flipped, mirrored = Flipped(physics, torch.tensor(turn)), x.flip(axes)
    torch.testing.assert_close(flipped.start(physics.A(x)), other.start(other.A(mirrored)))
    torch.testing.assert_close(flipped.normal(x), other.normal(x))


@pytest.mark.parametrize("turn", range(4))
@pytest.mark.parametrize("kind", ["coils", "ct"])
def test_any_physics_flips(images, kind, turn):
    x, mask = images((17, 17), 2), bench.make_mask("gaussian", (17, 17), 0.3)
    physics = bench.CoilMRI(mask, birdcage_maps(4, (17, 17)), 0.1) if kind == "coils" else bench.CT(17, 7)
    flipped, y, mirrored = Flipped(physics, torch.tensor(turn)), physics.measure(x), x.flip(AXES[turn])
    torch.testing.assert_close(flipped.misfit(mirrored, y), physics.misfit(x, y))
    torch.testing.assert_close(dot(flipped.A(x), y), dot(x, flipped.A_adjoint(y)), rtol=1e-4, atol=0)
    torch.testing.assert_close(flipped.through(lambda y, seen: seen.start(y), y), physics.start(y))
