import os
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import torch
from scipy.spatial import KDTree

import bench
from bench.physics.masks import FAMILIES, read_mask, sampling_mask


@pytest.mark.parametrize("kind", FAMILIES)
@pytest.mark.parametrize("size", [(192, 160), (33, 47), (16, 16)])
@pytest.mark.parametrize("ratio", [0.125, 1 / 3, 0.9, 1])
def test_the_share_is_what_was_asked_for(kind, size, ratio):
    mask = sampling_mask(kind, size, ratio)
    assert mask.shape == size
    assert mask[size[0] // 2, size[1] // 2]
    allowed = {"uniform": size[0] / 2, "random_lines": size[0] / 2, "equispaced": size[0], "regular": size[0] / 2}
    assert abs(mask.sum() - ratio * mask.size) <= allowed.get(kind, 0.5)


@pytest.mark.parametrize("kind", FAMILIES)
def test_the_seed_decides(kind):
    first, again, other = (sampling_mask(kind, (64, 64), 0.25, seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_poisson_disc_samples_keep_apart_and_uniform_takes_whole_columns():
    points = np.argwhere(sampling_mask("poisson", (128, 128), 0.125))
    outer = points[np.hypot(*(points - 64).T) > 40]
    assert KDTree(outer).query(outer, 2)[0][:, 1].min() >= 2
    lines = sampling_mask("uniform", (64, 64), 0.25)
    assert np.array_equal(lines.all(0), lines.any(0))


@pytest.mark.parametrize("kind", ["gaussian", "poisson"])
def test_a_centre_beyond_the_budget_is_refused(kind):
    with pytest.raises(bench.UsageError, match=r"fully sampled centre.*at least 0\.023"):
        bench.make_mask(kind, (192, 160), 0.01)


@pytest.mark.parametrize("kind", FAMILIES)
@pytest.mark.parametrize("size", [(64, 48), (65, 47)])
def test_files_load_with_the_centre_in_the_middle_or_the_corner(tmp_path, kind, size):
    mask = sampling_mask(kind, size, 0.25)
    np.save(tmp_path / "middle.npy", mask)
    scipy.io.savemat(tmp_path / "corner.MAT", {"m": 255.0 * np.fft.ifftshift(mask), "ratio": 0.25}, appendmat=False)
    for name in ("middle.npy", "corner.MAT"):
        assert np.array_equal(bench.make_mask(tmp_path / name, size), mask)
    with pytest.raises(bench.UsageError, match="pass size="):
        bench.make_mask(tmp_path / "middle.npy", (32, 32))


def test_a_mask_with_no_evident_centre_is_refused(tmp_path):
    np.save(tmp_path / "mask.npy", np.random.default_rng(0).random((256, 256)) < 0.3)
    with pytest.raises(bench.UsageError, match="middle or the corner"):
        read_mask(tmp_path / "mask.npy")


@pytest.mark.data
@pytest.mark.parametrize(
    "name",
    [
        "istanet-brain/sampling_matrix/mask_10.mat",
        "istanet-brain/sampling_matrix/mask_50.mat",
        "adaptnet-release/masks/mask1s0.25.mat",
        "adaptnet-release/masks/mask2r0.25.mat",
    ],
)
def test_a_constant_image_survives_the_published_masks(name):
    physics = bench.MRI(read_mask(Path(os.environ["BENCH_DATA"], name)))
    x = torch.ones(1, 1, *physics.size)
    torch.testing.assert_close(physics.start(physics.measure(x)), x)


@pytest.mark.parametrize("kind", ["equispaced", "random_lines"])
@pytest.mark.parametrize(("ratio", "central"), [(1 / 4, slice(170, 199)), (1 / 8, slice(177, 192))])
def test_fastmris_masks_have_its_centre_and_its_acceleration(kind, ratio, central):
    """Of 368 columns fastMRI takes round(0.08 x 368) = 29 or round(0.04 x 368) = 15, from (368 - n + 1) // 2."""
    masks = np.stack([bench.make_mask(kind, (4, 368), ratio, seed).numpy() for seed in range(40)])
    assert (masks == masks[:, :1]).all()
    assert np.flatnonzero(masks[:, 0].all(0)).tolist() == list(range(368)[central])
    assert abs(masks[:, 0].sum(1) - ratio * 368).max() <= 1
    gaps = np.diff(np.flatnonzero(masks[0, 0, : central.start]))
    assert (np.ptp(gaps) <= 1) == (kind == "equispaced")


@pytest.mark.parametrize(("ratio", "spacing"), [(0.14, 9), (0.25, 5), (0.4, 3)])
def test_regular_lines_keep_one_spacing_around_a_whole_centre(ratio, spacing):
    mask = sampling_mask("regular", (8, 200), ratio)
    gaps = np.diff(np.flatnonzero(mask[0]))
    assert (mask == mask[0]).all()
    assert set(gaps[:5]) == set(gaps[-5:]) == {spacing}
    assert mask[0, 98:103].all()


def test_variable_density_falls_from_a_whole_centre():
    radius = np.hypot(*(np.indices((128, 128)) - 64)) / 128
    mask = sampling_mask("variable_density", (128, 128), 0.2)
    shares = [mask[(inner <= radius) & (radius < inner + 0.15)].mean() for inner in (0.05, 0.2, 0.35, 0.5)]
    assert mask[radius < 0.05].all()
    assert 1 > shares[0] > shares[1] > shares[2] > shares[3]


@pytest.mark.parametrize(("kind", "sampled"), [("lines_4", 14490), ("points_6", 7043), ("points_3", 13806)])
def test_the_fixed_masks_never_change(kind, sampled):
    """The reference results rest on them."""
    mask = sampling_mask(kind, (230, 180), 0.9, seed=5)
    assert mask[103:127, 78:102].all()
    assert mask.sum() == sampled
