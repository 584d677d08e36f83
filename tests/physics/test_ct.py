import importlib.util

import numpy as np
import pytest
import torch
from skimage.transform import iradon, radon

import bench
from bench.metrics import psnr
from bench.streams import Streams

GEOMETRIES = [(8, 4, None), (9, 7, 12), (11, 6, 9)]


def random(*shape):
    return torch.randn(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(len(shape) + shape[-1]))


@pytest.mark.parametrize(("size", "views", "detectors"), GEOMETRIES)
def test_the_adjoint_is_exact_and_twice_differentiable(size, views, detectors):
    physics = bench.CT(size, views, detectors=detectors).double()
    x = random(2, 1, size, size).requires_grad_()
    y = random(*physics.A(x).shape).requires_grad_()
    torch.testing.assert_close((physics.A(x) * y).sum(), (x * physics.A_adjoint(y)).sum(), rtol=1e-12, atol=0)
    for operator, point in ((physics.A, x), (physics.A_adjoint, y), (physics.start, y)):
        assert torch.autograd.gradcheck(operator, point)
        assert torch.autograd.gradgradcheck(lambda v, operator=operator: operator(v) ** 2, point, fast_mode=True)


@pytest.mark.parametrize("size", [64, 65])
def test_projections_match_astra(images, size):
    astra = pytest.importorskip("astra")
    physics, x = bench.CT(size, 50), images((size, size), 1)
    beams = astra.create_proj_geom("parallel", 1, physics.geometry.detectors, physics.geometry.angles)
    _, theirs = astra.create_sino(x[0, 0].numpy(), astra.create_projector("linear", beams, astra.create_vol_geom(size)))
    assert np.abs(physics.A(x)[0, 0].numpy() - theirs).max() < 1e-4 * theirs.max()


def test_noise_follows_the_counts_and_recorruption_matches_it(images):
    physics, x = bench.CT(64, 50, i0=5e3), images((64, 64), 1, "sample_ct").expand(40, -1, -1, -1)
    clean, y = physics.A(x), physics.measure(x)
    counts = 5e3 * torch.exp(-physics.mu * clean)
    predicted = (counts + 30**2).sqrt() / counts / physics.mu
    for noise in (y - clean, physics.noise_like(y, Streams(range(40), "test"))):
        for rays in (counts < counts.median(), counts >= counts.median()):
            assert (noise / predicted)[rays].std() == pytest.approx(1, abs=0.02)


def test_ten_photons_give_finite_images(images):
    physics, x = bench.CT(32, 20, i0=10), images((32, 32), 1)
    y = physics.measure(x)
    for name in ("fbp", "adaptnet"):
        method = bench.get_method(name, **({} if name == "fbp" else {"steps": 2, "draws": 1}))
        assert method.adapt(bench.load_model("ct"), y, physics).image.isfinite().all()


def test_the_weighted_normal_operator_allows_unit_steps_and_the_null_projection_hides_from_the_scan():
    physics, x = bench.CT(64, 16), random(1, 1, 64, 64).float()
    null = physics.project_null(x)
    assert physics.misfit(null, 0) < 0.01 * physics.misfit(x, 0)
    assert null.norm() > 0.7 * x.norm()
    for _ in range(30):
        x = physics.normal(x / x.norm())
    assert 0.8 < x.norm() < 1.5


@pytest.mark.parametrize(
    ("dataset", "i0"),
    [("sample_ct", 1e4), *(pytest.param("ct100", i0, marks=pytest.mark.data) for i0 in (1e5, 5e4, 1e4, 5e3))],
)
def test_fbp_is_within_half_a_decibel_of_scikit_image(images, scores, dataset, i0):
    x, physics, rng = images(dataset=dataset), bench.CT(256, 50, i0), np.random.default_rng(0)
    angles, theirs = np.degrees(physics.geometry.angles), []
    for image in x[:, 0].numpy():
        counts = rng.poisson(i0 * np.exp(-0.0064 * radon(image, angles, circle=False))) + rng.normal(0, 30, (363, 50))
        theirs.append(psnr(iradon(-np.log(counts.clip(1) / i0) / 0.0064, angles, 256, circle=False), image))
    ours = scores(bench.get_method("fbp").adapt(None, physics.measure(x), physics).image, x)
    assert ours.mean() == pytest.approx(np.mean(theirs), abs=0.5)


@pytest.mark.skipif(importlib.util.find_spec("torch_radon") is not None, reason="torch-radon is installed")
def test_a_missing_torch_radon_says_where_to_get_it():
    with pytest.raises(bench.UsageError, match="carterbox/torch-radon"):
        bench.CT(projector="torch_radon")


@pytest.mark.cuda
def test_torch_radon_agrees_with_the_default(images):
    pytest.importorskip("torch_radon")
    x = images((256, 256), 2, "sample_ct").cuda()
    ours, theirs = bench.CT().cuda(), bench.CT(projector="torch_radon").cuda()
    y = ours.A(x)
    assert (theirs.A(x) - y).norm() < 0.04 * y.norm()
    assert (theirs.A_adjoint(y) - ours.A_adjoint(y)).norm() < 0.04 * ours.A_adjoint(y).norm()
