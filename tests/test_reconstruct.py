import os
import re
from pathlib import Path

import h5py
import nibabel
import numpy as np
import PIL.Image
import pytest
import scipy.io
from skimage.transform import radon

import bench
from bench.data.formats import read_slices
from bench.metrics import psnr
from bench.physics.coils import birdcage_maps

SCALE, SIZE, FROZEN = 2e-5, (49, 40), {"method": "pretrained", "quiet": True}


def centred(x):
    return np.fft.fftshift(np.fft.fft2(np.fft.ifftshift(x, (-2, -1)), norm="ortho"), (-2, -1))


@pytest.fixture(scope="module")
def scan(images):
    """A clean image, what four coils see of it with a phase ramp, and a mask."""
    truth = images(SIZE, 1)[0, 0].numpy()
    coils = birdcage_maps(4, SIZE).numpy() * truth * np.exp(1j * np.linspace(0, 2, SIZE[1])) * SCALE
    mask = bench.make_mask("poisson", SIZE, 0.4).numpy()
    mask[17:32, 13:28] = 1
    return truth, coils, mask


def test_every_container_gives_the_same_image_in_the_inputs_scale(tmp_path, scan):
    truth, coils, mask = scan
    k = (centred(coils) * mask).astype(np.complex64)
    np.save(tmp_path / "k.npy", k)
    np.save(tmp_path / "parts.npy", np.stack([k.real, k.imag], -1))
    np.save(tmp_path / "corner.npy", np.fft.fft2(coils, norm="ortho") * np.fft.ifftshift(mask))
    scipy.io.savemat(tmp_path / "k.mat", {"k": k.transpose(1, 2, 0), "mask": mask})
    (tmp_path / "k.cfl").write_bytes(k.transpose(1, 2, 0).tobytes("F"))
    (tmp_path / "k.hdr").write_text("# Dimensions\n1 49 40 4 1 \n")
    with h5py.File(tmp_path / "k.h5", "w") as file:
        file["kspace"] = np.stack([k, 0 * k])
    expected = bench.reconstruct(tmp_path / "k.npy", tmp_path / "out.npy", axes="chw", **FROZEN)[0]
    assert psnr(expected / SCALE, truth) > 28
    for name, axes in {
        "parts.npy": "chwr",
        "corner.npy": "chw",
        "k.mat::k": "hwc",
        "k.cfl": None,
        "k.h5": None,
    }.items():
        first, *empty = bench.reconstruct(tmp_path / name, tmp_path / f"{name[:5]}.nii", axes=axes, **FROZEN)
        np.testing.assert_allclose(first, expected, atol=0.01 * SCALE)
        assert not np.any(empty)


def test_every_output_holds_the_same_values(cli, tmp_path, scan):
    truth, _, mask = scan
    np.save(tmp_path / "k.npy", centred(SCALE * truth * 1j) * mask)
    for name in ("a.npy", "b.nii.gz", "c.png"):
        assert cli("reconstruct", "k.npy", "--out", name, "steps=1")[0] == 0
        assert (tmp_path / f"{name[0]}_preview.png").exists()
    image = np.load(tmp_path / "a.npy")
    assert psnr(image / SCALE, truth) > 25
    np.testing.assert_array_equal(read_slices(tmp_path / "b.nii.gz")[0], image)
    assert nibabel.load(tmp_path / "b.nii.gz").shape == (40, 49, 1)
    with PIL.Image.open(tmp_path / "c.png") as png:
        np.testing.assert_allclose(np.asarray(png) / 65535 * float(png.text["peak"]), image.clip(0), atol=1e-4 * SCALE)


def test_the_noise_and_the_scale_are_estimated_unless_given(cli, scan):
    def reported(*keys):
        _, out, _ = cli("reconstruct", "k.npy", "--out", "out.npy", "axes=chw", "method=zero_filled", *keys)
        return [float(re.search(rf"^{name} ([^,\s]+)", out, re.MULTILINE)[1]) for name in ("noise", "scale")]

    _, coils, mask = scan
    noise = 0.1 * SCALE * np.random.default_rng(0).normal(size=(*coils.shape, 2)) @ [1, 1j]
    np.save("k.npy", (centred(coils) + noise) * mask)
    assert reported() == pytest.approx([0.1 * SCALE, SCALE], rel=0.2)
    assert reported("noise=1e-6", "scale=4e-5") == [1e-6, 4e-5]


def test_scikit_images_sinogram_either_way_round(tmp_path, images):
    truth = images((65, 65), 2, "sample_ct")[1, 0].numpy()
    sinogram = radon(np.pad(truth, 14), np.arange(30) * 6.0) + np.random.default_rng(0).normal(0, 0.6, (93, 30))
    for array in (sinogram, sinogram.T):
        np.save(tmp_path / "s.npy", 1000 * array)
        fbp, ours = (
            psnr(
                bench.reconstruct(tmp_path / "s.npy", tmp_path / "o.npy", method=m, steps=2, size=65)[0] / 1000,
                truth,
            )
            for m in ("fbp", "auto")
        )
        assert ours > fbp + 2 > 22


@pytest.mark.parametrize(
    ("array", "words", "said"),
    [
        (np.ones((3, 20, 20), complex), "--out o.npy", "axes=chw"),
        (np.ones((20, 20, 2)), "--out o.npy", "axes=hwr"),
        (np.ones((3, 20, 20), complex), "--out o.png axes=shw", "one slice"),
        (np.ones((20, 20), complex), "--out o.dcm", ".nii.gz"),
        (np.ones((20, 20), complex), "--out k.npy", "overwrite the input"),
        (np.zeros((20, 20), complex), "--out o.npy", "only zeros"),
        (np.eye(20, dtype=complex), "--out o.npy", "fully sampled over 1x1"),
        (np.ones((20, 20), complex), "--out o.npy centre=3", "applies to sinograms"),
        (np.ones((20, 20)), "--out o.npy axes=vd complex=true", "applies to k-space"),
        (np.ones((20, 20), complex), "--out o.npy select.contrast=1", "applies to ISMRMRD"),
        (np.full((20, 20), np.nan, complex), "--out o.npy", "slice 0: holds NaN"),
        (np.ones((20, 20), complex), "--out o.npy maps=none.cfl", "none.cfl does not exist"),
        (np.ones((20, 20), complex), "--out o.npy slices=1", "from 0 to 0"),
        (np.ones((20, 20), complex), "--out o.npy mehtod=pnp", "backbone"),
    ],
)
def test_bad_input_is_refused_and_nothing_written(cli, tmp_path, array, words, said):
    np.save(tmp_path / "k.npy", array)
    status, _, error = cli("reconstruct", "k.npy", *words.split())
    assert (status, said in error) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["k.npy"]


@pytest.mark.data
def test_real_eight_coil_kspace_comes_out_sharper_than_zero_filling(tmp_path):
    source = Path(os.environ["BENCH_DATA"], "raw-kspace-bart/ismrm2016/pics-brain/ksp.cfl")
    before, after = (bench.reconstruct(source, tmp_path / "o.npy", method=m)[0] for m in ("zero_filled", "pretrained"))
    assert np.corrcoef(before.ravel(), after.ravel())[0, 1] > 0.9
    assert np.percentile(abs(np.diff(after)), 99) > 1.5 * np.percentile(abs(np.diff(before)), 99)


@pytest.mark.usefixtures("own_registry")
def test_a_network_of_ones_own_gets_complex_images(cli, tmp_path, kspace_of):
    (tmp_path / "net.py").write_text(
        "import torch\nclass Half(torch.nn.Module):\n    def forward(self, y, physics):\n"
        "        assert y.shape == (1, 2, 3, 32, 28)\n        return physics.A_adjoint(y) / 2\n"
    )
    np.save(tmp_path / "k.npy", kspace := kspace_of(1)[0])
    keys = ["axes=chw", "method=pretrained", "backbone=net.py:Half", "keep_samples=false"]
    assert cli("reconstruct", "k.npy", "--out", "out.npy", *keys)[0] == 0
    coil_images = np.fft.fftshift(np.fft.ifft2(np.fft.ifftshift(kspace, (1, 2)), norm="ortho"), (1, 2))
    expected = np.linalg.norm(coil_images, axis=0) / 2
    np.testing.assert_allclose(np.load(tmp_path / "out.npy").squeeze(), expected, atol=0.02)
