"""The CT figures of docs/reconstruct.md. Run with ``-s`` to see them."""

import multiprocessing
import os
import re
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.ndimage
import torch
from skimage.data import shepp_logan_phantom
from skimage.transform import iradon, iradon_sart, resize

import bench
from bench.metrics import psnr
from bench.physics.sparsity import differences

TOOTH = "sinogram-tooth/source/tomopy/data/tooth.h5"
TOOTH_SIZE, TOOTH_CENTRE = 385, 295.87


@pytest.fixture(scope="module", autouse=True)
def _only_at_real_size(request):
    if request.config.getoption("--tiny"):
        pytest.skip("these measure real sizes; tests/reconstruction has the small ones")


def timed(work, *arguments, **keys):
    began = time.process_time()
    result = work(*arguments, **keys)
    return result, time.process_time() - began


def _measured_reconstruction(source, out, keys):
    reconstruct = bench.reconstruct  # its import is not timed
    images, seconds = timed(reconstruct, source, out, quiet=True, device="cpu", **keys)
    kibibytes = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return images[0], seconds, int(kibibytes) * 1024 / 1e9


def reconstruct_apart(source, **keys):
    """In a process of its own: the first slice, the processor's seconds, and Linux's peak memory in GB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measured_reconstruction, source, source.with_name("out.npy"), keys).result()


@pytest.mark.parametrize(("size", "detectors", "views"), [(512, 725, 720), (1260, 1260, 360)])
def test_fbp_at_real_size(tmp_path, size, detectors, views):
    x = torch.from_numpy(resize(shepp_logan_phantom(), (size, size))).float()[None, None]
    y = bench.CT(size, views, detectors=detectors).double().A(x.double()).float()  # shares no tables with float32
    np.save(tmp_path / "scan.npy", y[0, 0])
    _, whole, memory = reconstruct_apart(tmp_path / "scan.npy", method="fbp", size=size)
    _, ours = timed(lambda: bench.CT(size, views, detectors=detectors).start(y))
    _, theirs = timed(iradon, y[0, 0].numpy().T, output_size=size, circle=size == detectors)
    print(f"\nFBP {ours:.2f} s, iradon {theirs:.2f} s, reconstruct {whole:.2f} s in {memory:.2f} GB")
    assert 2 * ours < theirs
    assert memory < 2.5


def total_variation(y, physics, weight, steps=300):
    """Non-negative least squares with isotropic total variation, by Condat's primal-dual method."""
    x, gradient, edges = physics.start(y), physics.gradient(y), differences(weight)
    dual = edges.forward(0 * x)
    for _ in range(steps):
        previous, x = x, (x - gradient(x) - edges.adjoint(dual)).relu()
        dual = dual + 0.04 * edges.forward(2 * x - previous)
        dual = dual / (dual.square().sum(1, keepdim=True).sqrt() / weight).clamp_min(1)
    return x[0, 0].numpy()


@pytest.fixture(scope="module")
def tooth(tmp_path_factory):
    """A file with every fourth view of the first slice, its line integrals and angles, and a way to score an image.

    The reference is scikit-image's FBP from all views.
    """
    path = tmp_path_factory.mktemp("tooth") / "quarter.h5"
    with h5py.File(Path(os.environ["BENCH_DATA"], TOOTH)) as whole, h5py.File(path, "w") as quarter:
        counts, flats, darks = (whole[f"exchange/data{kind}"][:, :1] for kind in ("", "_white", "_dark"))
        degrees = whole["exchange/theta"][()]
        for name, array in {
            "data": counts[::4],
            "data_white": flats,
            "data_dark": darks,
            "theta": degrees[::4],
        }.items():
            quarter[f"exchange/{name}"] = array
    integrals = -np.log((counts - darks.mean(0)) / (flats.mean(0) - darks.mean(0)))[:, 0].astype(float)
    centred = scipy.ndimage.shift(integrals, (0, 320 - TOOTH_CENTRE), order=5)
    reference = iradon(centred.T, degrees, TOOTH_SIZE, circle=False)
    peak = reference.max()

    def score(image):
        margin = (len(image) - TOOTH_SIZE) // 2
        return psnr(image[margin:, margin:][:TOOTH_SIZE, :TOOTH_SIZE] / peak, (reference / peak).clip(0, 1))

    return path, centred, degrees, peak, score


@pytest.mark.data
def test_the_tooth_by_classic_methods(tooth):
    """SART and total variation are tuned on the score itself, which favours them."""
    _, centred, degrees, peak, score = tooth
    image, sart = None, []
    for _ in range(12):
        image = iradon_sart(centred[::4, 320 - 192 : 320 + 193].T, degrees[::4], image, clip=(0, 1), relaxation=0.5)
        sart.append(score(image))
    print(f"\nSART: {max(sart):.2f} dB after {np.argmax(sart) + 1} sweeps")
    physics = bench.CT(TOOTH_SIZE, angles=degrees[::4], detectors=640, centre=320)
    y = torch.from_numpy(centred[::4] / peak).float()[None, None]
    scores = {
        weight: round(score(peak * total_variation(y, physics, weight)), 2) for weight in (0.008, 0.012, 0.016, 0.024)
    }
    print(f"total variation, by weight: {scores}")
    assert min(*scores.values(), max(sart)) > score(peak * physics.start(y)[0, 0].numpy())


@pytest.mark.data
@pytest.mark.parametrize("method", ["fbp", "pretrained", "auto"])
def test_the_tooth_from_a_quarter_of_its_views(tooth, method):
    path, *_, score = tooth
    image, seconds, memory = reconstruct_apart(path, method=method, size=TOOTH_SIZE)
    print(f"\n{method}: {score(image):.2f} dB, {seconds:.0f} s, {memory:.2f} GB")
    assert memory < 4


@pytest.mark.data
def test_the_tooth_at_its_default_size_fits_in_memory(tooth):
    image, seconds, memory = reconstruct_apart(tooth[0], steps=5)
    print(f"\nauto, 5 steps at {len(image)}x{len(image)}: {seconds:.0f} s, {memory:.2f} GB")
    assert memory < 4
