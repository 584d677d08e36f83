import numpy as np
import pytest
import torch

import bench
from bench.physics.coils import birdcage_maps


@pytest.mark.parametrize("size", [(16, 16), (17, 19)])
def test_forward_matches_numpy_and_the_adjoint_is_exact(images, size):
    mask, maps, x = bench.make_mask("gaussian", size), birdcage_maps(4, size), images(size, 1)
    physics, coil_images = bench.CoilMRI(mask, maps), np.fft.ifftshift((maps * x[0]).numpy(), (1, 2))
    theirs = np.fft.fftshift(np.fft.fft2(coil_images, norm="ortho"), (1, 2))
    y = physics.A(x)
    np.testing.assert_allclose(torch.complex(*y[0].chunk(2)), theirs * mask.numpy(), atol=1e-5)
    torch.testing.assert_close((y * y.flip(1)).sum(), (x * physics.A_adjoint(y.flip(1))).sum())
    torch.testing.assert_close(physics.normal(x), physics.A_adjoint(y))


def test_suites_take_coils(tiny, tmp_path):
    single, several = (tiny(coils=coils, noise=0, backbones="brain_noiseless", ratios=0.2) for coils in (1, 8))
    assert several[several.method == "pretrained"].psnr.mean() > single[single.method == "pretrained"].psnr.mean() + 1
    assert set(several.status) == {"ok"}
    assert "Gaussian, 8 coils" in (tmp_path / "run/tables/table1.md").read_text()
