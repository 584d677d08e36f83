import copy
import importlib.util
import pickle
import sys
import types

import numpy as np
import pytest
import torch
from skimage.filters import gaussian
from skimage.transform import iradon, radon
from torch.utils._python_dispatch import TorchDispatchMode

import bench
from bench.kernels.graph import Replayed
from bench.metrics import psnr
from bench.physics.radon_sparse import stored_shadows
from bench.streams import Streams

PROJECTORS = ["sparse", "fourier"]
SCATTERED = [3, 200.5, -41, 90, 135, 77.7]
GEOMETRIES = [
    {"size": 8, "views": 4},
    {"size": 9, "views": 7, "detectors": 12},
    {"size": 11, "views": 6, "detectors": 9},
    {"size": 7, "angles": SCATTERED, "detectors": 11, "centre": 3.7},
]


def largest_gain(physics):
    """Of the weighted normal operator, by power iteration."""
    x = random(1, 1, *physics.size).float()
    for _ in range(30):
        x = physics.normal(x / x.norm())
    return x.norm()


def random(*shape):
    return torch.randn(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(len(shape) + shape[-1]))


@pytest.mark.parametrize("projector", PROJECTORS)
@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_the_adjoint_is_exact_and_twice_differentiable(geometry, projector):
    physics = bench.CT(**geometry, projector=projector).double()
    x = random(2, 1, *physics.size).requires_grad_()
    y = random(*physics.A(x).shape).requires_grad_()
    torch.testing.assert_close((physics.A(x) * y).sum(), (x * physics.A_adjoint(y)).sum(), rtol=1e-12, atol=0)
    for operator, point in ((physics.A, x), (physics.A_adjoint, y), (physics.start, y)):
        assert torch.autograd.gradcheck(operator, point, fast_mode=projector == "fourier")
        assert torch.autograd.gradgradcheck(lambda v, operator=operator: operator(v) ** 2, point, fast_mode=True)


@pytest.mark.parametrize(("size", "views"), [(128, 50), (129, 50), (128, 33)])
def test_a_mirrored_matrix_equals_a_whole_one(size, views):
    """The same views in the opposite order are not taken as symmetric."""
    mirrored = bench.CT(size, views).double()
    whole = bench.CT(size, angles=mirrored.geometry.degrees[::-1], projector="sparse").double()
    assert 4 * stored_shadows(mirrored.geometry) <= stored_shadows(whole.geometry)
    x = random(2, 1, size, size)
    y = mirrored.A(x)
    torch.testing.assert_close(y, whole.A(x).flip(2), rtol=0, atol=1e-10)
    torch.testing.assert_close(mirrored.A_adjoint(y), whole.A_adjoint(y.flip(2)), rtol=0, atol=1e-9)
    torch.testing.assert_close(mirrored.start(y), whole.start(y.flip(2)))


def astra_projections(image, geometry):
    astra = pytest.importorskip("astra")
    beams = astra.create_proj_geom("parallel", 1, geometry.detectors, geometry.angles)
    beams = astra.geom_postalignment(beams, (geometry.detectors - 1) / 2 - geometry.centre)
    return astra.create_sino(image, astra.create_projector("linear", beams, astra.create_vol_geom(geometry.size)))[1]


SCANS = [{"views": 50}, {"views": 31}, {"views": 12, "detectors": 60}, {"angles": SCATTERED, "centre": 40.3}]


@pytest.mark.parametrize("scan", SCANS)
@pytest.mark.parametrize("size", [64, 65])
def test_projections_match_astra(images, size, scan):
    physics, x = bench.CT(size, **scan, projector="sparse"), images((size, size), 2)
    for ours, image in zip(physics.A(x), x, strict=True):
        theirs = astra_projections(image[0].numpy(), physics.geometry)
        assert np.abs(ours[0].numpy() - theirs).max() < 1e-4 * theirs.max()


@pytest.mark.parametrize("scan", SCANS)
@pytest.mark.parametrize("size", [64, 65])
def test_fourier_projections_match_astra_where_nothing_is_aliased(images, size, scan):
    physics = bench.CT(size, **scan, projector="fourier")
    smooth = gaussian(np.pad(images((size - 16,) * 2, 1)[0, 0].numpy(), 8), 1.5)
    ours, theirs = physics.A(torch.from_numpy(smooth)[None, None]), astra_projections(smooth, physics.geometry)
    assert np.linalg.norm(ours[0, 0].numpy() - theirs) < 1e-3 * np.linalg.norm(theirs)


def test_fourier_projections_of_a_real_slice_match_astra(images):
    physics, x = bench.CT(512, 30, projector="fourier"), images((512, 512), 2, "sample_ct")[1:]
    theirs = astra_projections(x[0, 0].numpy(), physics.geometry)
    assert np.linalg.norm(physics.A(x)[0, 0].numpy() - theirs) < 1e-3 * np.linalg.norm(theirs)


def test_the_projector_is_chosen_by_size():
    assert bench.CT(256, 50).projector.name == "sparse"
    assert bench.CT(512, 180).projector.name == "fourier"


@pytest.mark.parametrize("projector", PROJECTORS)
@pytest.mark.parametrize(
    "angles",
    [
        np.arange(180) * 2.0,
        np.linspace(0, 180, 91),
        np.arange(120) * 111.246,
        np.r_[0:90:0.5, 90:180:2.0],
        -np.r_[:540:2],
    ],
    ids=["full turn", "endpoint", "golden angle", "uneven", "backwards thrice"],
)
def test_any_angles_give_the_fbp_of_even_ones_and_allow_unit_steps(images, angles, projector):
    x, even = images((48, 48), 1), bench.CT(48, 90)
    physics = bench.CT(48, angles=angles, detectors=80, centre=41.5, projector=projector)
    ours, expected = (psnr(scan.start(scan.A(x))[0, 0].numpy(), x[0, 0].numpy()) for scan in (physics, even))
    assert ours > expected - 0.5
    assert 0.8 < largest_gain(physics) < 1.5


def test_views_beside_a_missing_wedge_do_not_stand_for_it():
    physics = bench.CT(48, angles=np.arange(0, 120, 2))
    np.testing.assert_allclose(physics.geometry.coverage()[0], np.radians(2))
    assert largest_gain(physics) < 1.5


@pytest.mark.parametrize(
    ("keys", "said"),
    [({"views": 3, "angles": [0, 1]}, "2 angles"), ({"angles": [np.nan]}, "finite"), ({"centre": 400}, "off the")],
)
def test_an_impossible_geometry_is_refused(keys, said):
    with pytest.raises(bench.UsageError, match=said):
        bench.CT(**keys)


class NoHostTraffic(TorchDispatchMode):
    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        assert operator.overloadpacket.__name__ not in ("_local_scalar_dense", "nonzero", "lift_fresh")
        return operator(*args, **kwargs or {})


def every_operator(physics, x):
    """A result that needs both projections and both back-projections."""
    x = x.detach().requires_grad_()
    return torch.autograd.grad(physics.start(physics.A(x)).square().sum(), x)[0]


@pytest.mark.parametrize("projector", PROJECTORS)
def test_after_its_first_call_a_projector_needs_nothing_from_the_host(projector):
    physics, x = bench.CT(16, 8, projector=projector), random(2, 1, 16, 16).float()
    first = every_operator(physics, x)
    with NoHostTraffic():
        again = every_operator(physics, x)
    torch.testing.assert_close(again, first)


@pytest.mark.cuda
@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("scan", [SCANS[0], SCANS[3]])
@pytest.mark.parametrize("projector", PROJECTORS)
def test_a_cuda_graph_of_the_projector_agrees_with_the_cpu(projector, scan, count):
    physics, x = bench.CT(128, **scan, projector=projector), random(count, 1, 128, 128).float()
    on_gpu, given, result = physics.on(torch.device("cuda", 0)), x.cuda(), x.cuda()
    step = Replayed(lambda: result.copy_(every_operator(on_gpu, given)), [])
    for factor in range(1, 6):
        given.copy_(factor * x)
        step()
        expected = every_operator(physics, factor * x)
        assert (result.cpu() - expected).norm() < 1e-4 * expected.norm()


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
    assert 0.8 < largest_gain(physics) < 1.5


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
    ours, theirs = bench.CT(i0=None).cuda(), bench.CT(i0=None, projector="torch_radon").cuda()
    y = ours.measure(x)
    assert (theirs.measure(x) - y).norm() < 0.04 * y.norm()
    assert (theirs.start(y) - ours.start(y)).norm() < 0.04 * ours.start(y).norm()


class ParallelBeam:
    """Stands in for torch-radon's: it cannot be copied, and ``backward`` is not the adjoint of ``forward``."""

    def __init__(self, det_count, angles, volume):
        self.ours = bench.CT(volume.size, angles=np.degrees(angles), detectors=det_count).projector

    def __reduce_ex__(self, protocol):
        raise TypeError("cannot pickle 'torch_radon_cuda.TextureCache' object")

    def forward(self, x):
        return 1.01 * self.ours.project(x)

    def backward(self, y):
        return self.ours.back_project(y, smooth=True)


class Volume2D:
    def set_size(self, height, width):
        self.size = height


@pytest.fixture
def stand_in(monkeypatch):
    library = types.ModuleType("torch_radon")
    library.ParallelBeam, library.Volume2D = ParallelBeam, Volume2D
    monkeypatch.setitem(sys.modules, "torch_radon", library)
    return bench.CT(16, 8, i0=None, projector="torch_radon")


def test_torch_radon_measures_after_the_physics_is_copied_or_pickled(stand_in, images):
    x = images((16, 16), 2)
    expected = 1.01 * bench.CT(16, 8).A(x)
    torch.testing.assert_close(stand_in.measure(x), expected)
    torch.testing.assert_close(copy.deepcopy(stand_in).measure(x), expected)
    torch.testing.assert_close(pickle.loads(pickle.dumps(stand_in.projector)).scan(x), expected)


def test_torch_radon_is_never_captured_and_its_physics_has_an_exact_adjoint(
    stand_in, images, small_backbone, monkeypatch
):
    x, y = random(2, 1, 16, 16), random(2, 1, 8, 23)
    torch.testing.assert_close((stand_in.A(x) * y).sum(), (x * stand_in.A_adjoint(y)).sum(), rtol=1e-12, atol=0)
    monkeypatch.setattr("bench.kernels.graph.GRAPH_DEVICES", ("cpu",))
    monkeypatch.setattr(torch.cuda, "Stream", lambda: pytest.fail("the step was captured"))
    method, model = bench.get_method("adaptnet", steps=3, draws=1), bench.load_model(small_backbone, precision="fp32")
    y = stand_in.measure(images((16, 16), 1))
    theirs = method.adapt(model, y, stand_in).image
    monkeypatch.undo()
    torch.testing.assert_close(theirs, method.adapt(model, y, bench.CT(16, 8, None)).image, atol=1e-3, rtol=0)
