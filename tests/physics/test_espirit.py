import shutil
import subprocess

import numpy as np
import pytest
import torch

import bench
from bench.data.datasets import open_dataset
from bench.data.formats import read_array
from bench.metrics import body_of
from bench.physics.coils import birdcage_maps
from bench.physics.espirit import calibration_region, espirit
from bench.physics.fourier import centred_fft
from bench.physics.raw import magnitude, undersample


def lines(size, central=24):
    mask = torch.zeros(size)
    mask[:, ::3] = mask[:, size[1] // 2 - central // 2 : size[1] // 2 + central // 2] = 1
    return mask


def share_outside(maps, coil_images):
    """Of the coil images' norm, the share that the sets of maps cannot express."""
    expressed = (maps * (maps.conj() * coil_images).sum(1, keepdim=True)).sum(0)
    return float((coil_images - expressed).norm() / coil_images.norm())


@pytest.mark.parametrize("size", [(64, 56), (63, 57)])
def test_simulated_maps_are_found_and_the_image_becomes_real(images, size):
    x, true = images(size, 1)[0, 0], birdcage_maps(6, size)
    coil_images = true * x * torch.exp(1j * torch.linspace(0, 2, size[1]))
    (found,) = espirit(centred_fft(coil_images) * lines(size), lines(size))
    agreement = (found.conj() * true).sum(0).abs()[x > 0.1]
    assert agreement.mean() > 0.999
    assert agreement.min() > 0.99
    assert (found.conj() * coil_images).sum(0).angle()[x > 0.2].abs().mean() < 0.03


def test_a_second_set_covers_what_folds_over(images):
    wide = birdcage_maps(8, (48, 64)) * (0.3 + images((48, 64), 1)[0, 0])
    folded = wide[..., :48].clone()
    folded[..., :16] += wide[..., 48:]
    one, two = (espirit(centred_fft(folded), lines((48, 48)), sets) for sets in (1, 2))
    assert share_outside(two, folded) < 0.03 < 0.06 < share_outside(one, folded)
    assert (two[0].conj() * two[1]).sum(0).abs().max() < 1e-4


def test_a_small_centre_crops_no_bright_anatomy(images):
    x, mask = images((64, 64), 1)[0, 0], lines((64, 64), 4)
    (found,) = espirit(centred_fft(birdcage_maps(4, (64, 64)) * x) * mask, mask)
    assert torch.linalg.vector_norm(found, dim=0)[x > 0.2].min() > 0.99


@pytest.mark.skipif(not shutil.which("bart"), reason="needs the program bart")
@pytest.mark.parametrize("name", ["sample_raw", pytest.param("raw", marks=pytest.mark.data)])
def test_the_maps_are_barts_up_to_their_phase(tmp_path, name):
    dataset = open_dataset(f"builtin:{name}")
    sample = dataset.samples(dataset.splits[0])[0]
    k = dataset.kspace(sample)
    mask = lines(k.shape[1:])
    k = k * mask.numpy()
    (tmp_path / "k.hdr").write_text("# Dimensions\n1 {1} {2} {0}\n".format(*k.shape))
    (tmp_path / "k.cfl").write_bytes(k.transpose(1, 2, 0).tobytes("F"))
    subprocess.run(["bart", "ecalib", "-m1", "k", "maps"], cwd=tmp_path, check=True, capture_output=True)
    theirs = read_array(tmp_path / "maps.cfl").squeeze().transpose(2, 0, 1)
    ours = espirit(torch.from_numpy(k), mask)[0].numpy()
    assert abs((theirs.conj() * ours).sum(0))[body_of(dataset.image(sample))].min() > 0.999
    assert (theirs.any(0) == ours.any(0)).mean() > 0.97


def test_the_calibration_region_is_the_sampled_centre():
    mask = torch.zeros(40, 41)
    mask[:, 17:24] = mask[:, 30] = 1
    assert calibration_region(mask) == (slice(8, 32), slice(17, 24))
    mask[:, 19] = mask[:, 22] = 0
    with pytest.raises(bench.UsageError, match="24x2 points"):
        calibration_region(mask)


@pytest.fixture(scope="module")
def scans():
    dataset = open_dataset("sample_raw")
    samples = dataset.samples("test")
    return np.stack([dataset.kspace(s) for s in samples]), np.stack([dataset.image(s) for s in samples])


@pytest.mark.parametrize("sets", [1, 2])
def test_nothing_of_the_dropped_samples_or_of_other_images_reaches_a_method(scans, sets):
    kspace, mask = scans[0], bench.make_mask("random_lines", (64, 64), 0.4).numpy()
    y, physics = undersample(kspace, mask, sets)
    alone, own = undersample(np.where(mask, kspace[1:], 7), mask, sets)
    torch.testing.assert_close((y[1:], physics.subset([1]).state_dict()), (alone, own.state_dict()), rtol=0, atol=0)


def test_full_sampling_gives_the_reference_cropped_as_asked(scans):
    y, physics = undersample(scans[0], np.ones((64, 64)))
    image, truth = magnitude(physics.A_adjoint(y), (40, 31))[:, 0].numpy(), scans[1][:, 12:52, 16:47]
    assert abs(image - truth)[truth > 0.2].max() < 0.02


def test_the_noise_is_found_and_padded_columns_count_as_not_measured():
    noise = np.random.default_rng(0).normal(0, 0.03, (1, 3, 64, 80, 2)) @ [1, 1j]
    noise[..., :12] = noise[..., -12:] = 0
    _, physics = undersample(noise, np.ones((64, 80)))
    assert physics.sigma.item() == pytest.approx(0.03, rel=0.05)
    assert physics.mask.mean() == pytest.approx(0.7)
