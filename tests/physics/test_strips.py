import numpy as np
import pytest
import torch

import bench
from bench.training.simulation import coil_maps

SIZE, WIDTH = (27, 22), 8


def scan(mask, sets=1, sigma=0.0):
    rng = np.random.default_rng(0)
    maps = torch.stack([coil_maps(3, SIZE, rng) for _ in range(2 * sets)]).unflatten(0, (2, sets))
    physics = bench.SENSE(mask, maps, sigma)
    x = torch.randn(2, 2 * sets, *SIZE, generator=torch.Generator().manual_seed(0))
    return x, physics.A(x), physics


def lines(axis):
    mask = torch.zeros(SIZE)
    mask.movedim(axis, 0)[:, ::3] = 1
    return mask


@pytest.mark.parametrize("sets", [1, 2])
@pytest.mark.parametrize(("axis", "starts"), [(-2, [1, 9, 17]), (-1, [3, 11])])
def test_a_strip_is_the_scan_of_that_part_of_the_image(axis, starts, sets):
    x, y, physics = scan(lines(axis), sets, sigma=[0.1, 0.2])
    y_of_strips, of_strips = bench.strips(y, physics, WIDTH)
    parts = torch.stack([image.narrow(axis, start, WIDTH) for image in x for start in starts])
    torch.testing.assert_close(y_of_strips, of_strips.A(parts), atol=1e-5, rtol=0)
    assert of_strips.sigma.tolist() == pytest.approx([0.1] * len(starts) + [0.2] * len(starts))


def test_strips_that_show_nothing_are_left_out():
    x, _, physics = scan(lines(-2))
    x[0, :, :17] *= 0.01
    y_of_strips, of_strips = bench.strips(physics.A(x), physics, WIDTH)
    parts = torch.stack([x[0, :, 17:25], x[1, :, 1:9], x[1, :, 9:17], x[1, :, 17:25]])
    torch.testing.assert_close(y_of_strips, of_strips.A(parts), atol=1e-5, rtol=0)


def test_scattered_points_and_small_images_are_not_cut():
    points = torch.rand(SIZE, generator=torch.Generator().manual_seed(0)) < 0.4
    assert bench.strips(*scan(points)[1:], WIDTH) is None
    assert bench.strips(*scan(lines(-2))[1:], 14) is None


def test_what_a_partial_echo_left_out_is_not_taken_as_measured():
    mask = lines(-2)
    mask[:3] = 0
    _, of_strips = bench.strips(*scan(mask)[1:], 13)
    assert of_strips.mask[0, 0, :, 0].tolist() == [0] * 2 + [1] * 11
