"""Methods built on convex solvers, against dense linear algebra."""

import numpy as np
import pytest
import pywt
import torch
from scipy.sparse import csr_array

import bench
from bench.models.admm_net import ADMMNet, piecewise_linear
from bench.models.fista_net import FISTANet
from bench.models.splitting import invert
from bench.physics.coils import birdcage_maps
from bench.physics.raw import undersample

SIDE = 16
BASIS = np.eye(SIDE**2).reshape(-1, SIDE, SIDE)
DIFFERENCES = np.hstack([np.diff(BASIS, axis=axis).reshape(SIDE**2, -1) for axis in (1, 2)]).T


def matrix_of(physics):
    return physics.A(torch.from_numpy(BASIS).float()[:, None]).flatten(1).T.double().numpy()


def wavelet_matrix():
    coarse, bands = BASIS, []
    for _ in range(4):
        coarse, details = pywt.dwt2(coarse, "db2", "periodization")
        bands += details
    return np.hstack([band.reshape(SIDE**2, -1) for band in (coarse, *bands)]).T


def soft(u, threshold):
    return np.sign(u) * np.maximum(abs(u) - threshold, 0)


def lasso(a, y, k):
    """The minimum of ``|a x - y|² / 2 + |k x|₁``, by dense ADMM."""
    rho = 30 / np.linalg.norm(k, 2)
    solve, z, u = np.linalg.inv(a.T @ a + rho * k.T @ k), np.zeros(len(k)), np.zeros(len(k))
    back, k = a.T @ y, csr_array(k)
    for _ in range(3000):
        x = solve @ (back + rho * k.T @ (z - u))
        z = soft(u := u + k @ x, 1 / rho)
        u = u - z
    return x


@pytest.fixture
def scan(images):
    physics = bench.MRI(bench.make_mask("gaussian", (SIDE, SIDE), 0.5), 0.05)
    y = physics.measure(images((SIDE, SIDE), 1))
    return physics, y, matrix_of(physics), y.flatten().double().numpy()


def test_sparse_mri_lowers_its_objective_to_the_reference_solvers(scan):
    physics, y, a, measured = scan
    k, seen = np.vstack([0.03 * wavelet_matrix(), 0.02 * DIFFERENCES]), {}

    def objective(x):
        return np.sum((a @ x - measured) ** 2) + abs(k @ x).sum()

    method = bench.get_method("sparse_mri", variant="paper", wavelet=0.03, tv=0.02)
    method.adapt(None, y, physics, observe=lambda step, x: seen.update({step: objective(x.flatten().numpy())}))
    assert seen[0] > seen[5] > seen[20] > seen[200]
    assert seen[200] == pytest.approx(objective(lasso(a, measured, k / 2)), rel=2e-3)


@pytest.mark.parametrize("size", [(16, 16), (21, 18), (17, 33)])
def test_the_wavelet_is_orthogonal_and_differences_have_their_adjoint(size):
    x, u = (
        torch.randn(2, channels, *size, generator=torch.Generator().manual_seed(channels)).double()
        for channels in (1, 2)
    )
    wavelets, differences = bench.sparsity.wavelets(1, x), bench.sparsity.differences(1)
    torch.testing.assert_close(wavelets.adjoint(wavelets.forward(x)), x)
    torch.testing.assert_close(wavelets.forward(x).norm(), x.norm())
    torch.testing.assert_close((differences.forward(x) * u).sum(), (x * differences.adjoint(u)).sum())


def test_the_gans_inversion_solves_its_tv_problem(scan):
    physics, y, a, measured = scan
    target, rho = physics.start(y).flip(2), 0.25
    found = invert(physics.gradient(y), target, torch.tensor(0.02), torch.tensor(rho), 1000)
    stacked = np.vstack([a, rho**0.5 * np.eye(SIDE**2)]), np.append(measured, rho**0.5 * target.flatten().numpy())
    np.testing.assert_allclose(found.flatten(), lasso(*stacked, 0.02 * DIFFERENCES), atol=2e-3)


@pytest.mark.parametrize("modality", ["mri", "ct"])
def test_the_proximal_step_solves_its_normal_equations(images, modality):
    physics = bench.MRI(bench.make_mask("gaussian", (17, 16)), 0.1) if modality == "mri" else bench.CT(16, 8)
    x = images(physics.size, 1)
    y = physics.measure(x.flip(3))
    v = physics.proximal(x, y, 0.3)
    assert (physics.gradient(y)(v) + 0.3 * (v - x)).norm() < 2e-3 * physics.gradient(y)(x).norm()


def test_the_learned_nonlinearity_interpolates():
    values, u = torch.linspace(-1, 1, 11) ** 3, torch.linspace(-1, 1, 97)
    np.testing.assert_allclose(piecewise_linear(u, values), np.interp(u, np.linspace(-1, 1, 11), values), atol=1e-6)


@torch.no_grad()
def test_admm_net_with_hand_set_weights_is_admm(scan):
    """With deltas for filters and a clip for phi, a stage soft-thresholds, and many stages solve the lasso."""
    physics, y, a, measured = scan
    network = ADMMNet(stages=300, width=1)
    for stage in network.stages:
        stage.phi.copy_(torch.linspace(-1, 1, 101).clamp(-0.1, 0.1))
        for conv in (stage.c1, stage.c2):
            torch.nn.init.dirac_(conv.weight), conv.bias.zero_()
    k = 0.1 * np.log(2) * np.eye(SIDE**2)  # rho starts at softplus(0)

    def objective(x):
        return np.sum((a @ x - measured) ** 2) / 2 + abs(k @ x).sum()

    assert objective(network(y, physics).flatten().numpy()) == pytest.approx(objective(lasso(a, measured, k)), rel=1e-3)


@torch.no_grad()
def test_fista_nets_schedules_are_monotone_whatever_it_learns():
    network, generator = FISTANet(), torch.Generator().manual_seed(0)
    for _ in range(20):
        network.slopes.normal_(generator=generator), network.offsets.normal_(generator=generator)
        step, threshold, momentum = network.schedules()
        assert min(-step.diff().max(), -threshold.diff().max(), momentum.diff().min(), step[-1], threshold[-1]) > 0
        assert (momentum[0], momentum[-1] < 1) == (0, True)


@torch.no_grad()
def test_fista_net_with_identity_transforms_follows_its_recurrence(scan):
    physics, y, a, measured = scan
    network = FISTANet(width=1)
    for conv in (module for module in network.modules() if isinstance(module, torch.nn.Conv2d)):
        torch.nn.init.dirac_(conv.weight)
    network.lower.convs[0].weight.mul_(-0.1)
    x = ahead = a.T @ measured
    for step, threshold, momentum in torch.stack(network.schedules(), 1).tolist():
        r = ahead - step * a.T @ (a @ ahead - measured)
        previous, x = x, r - 0.1 * soft(np.maximum(r, 0), threshold)
        ahead = x + momentum * (x - previous)
    np.testing.assert_allclose(network(y, physics).flatten(), x, atol=1e-5)


def test_sparse_mri_takes_a_noise_level_for_each_image(kspace_of):
    y, physics = undersample(kspace_of(2), bench.make_mask("equispaced", (32, 28), 0.5))
    method = bench.get_method("sparse_mri", steps=5)
    alone = method.adapt(None, y[1:], physics.subset([1])).image
    torch.testing.assert_close(method.adapt(None, y, physics).image[1:], alone, atol=1e-5, rtol=0)


def test_sparse_mri_reaches_the_reference_solvers_objective_on_complex_coils(images):
    physics = bench.SENSE(bench.make_mask("gaussian", (SIDE, SIDE), 0.4), birdcage_maps(2, (SIDE, SIDE)), 0.02)
    x = images((SIDE, SIDE), 1)
    y = physics.measure(torch.cat([x, x.flip(3) / 2], 1))
    basis = torch.eye(2 * SIDE**2).view(-1, 2, SIDE, SIDE)
    a, measured = physics.A(basis).flatten(1).T.double().numpy(), y.flatten().double().numpy()
    k = np.kron(np.eye(2), np.vstack([0.03 * wavelet_matrix(), 0.02 * DIFFERENCES]))

    def objective(x):
        return np.sum((a @ x - measured) ** 2) + abs(k @ x).sum()

    found = bench.get_method("sparse_mri", variant="paper", wavelet=0.03, tv=0.02).adapt(None, y, physics).image
    assert objective(found.flatten().numpy()) == pytest.approx(objective(lasso(a, measured, k / 2)), rel=2e-3)
