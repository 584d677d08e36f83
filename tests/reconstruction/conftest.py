"""Small scans with a known answer, and the files that scanners and toolboxes would save them in."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

import bench
from bench.data.simulated import birdcage
from bench.models.checkpoint import Record, write_checkpoint
from bench.models.loading import build

PLANE = (-2, -1)
HEADER = """<?xml version="1.0" encoding="utf-8"?>
<ismrmrdHeader xmlns="http://www.ismrm.org/ISMRMRD"><aVendorsOwnElement/><encoding>
<encodedSpace>{}</encodedSpace><reconSpace>{}</reconSpace>{}
</encoding></ismrmrdHeader>"""
SPACE = (
    "<matrixSize><x>{}</x><y>{}</y><z>{}</z></matrixSize><fieldOfView_mm><x>{}</x><y>{}</y><z>{}</z></fieldOfView_mm>"
)


def fft(x, axes=PLANE):
    return np.fft.fftshift(np.fft.fftn(np.fft.ifftshift(x, axes), axes=axes, norm="ortho"), axes)


def ifft(k, axes=PLANE):
    return np.fft.fftshift(np.fft.ifftn(np.fft.ifftshift(k, axes), axes=axes, norm="ortho"), axes)


def rss(k):
    return np.linalg.norm(ifft(k), axis=-3)


def lines(width, every=2, centre=12):
    column = np.arange(width) - width // 2
    return (column % every == 0) | (abs(column + 0.5) < centre / 2)


def noise(shape, level=0.003, seed=0):
    return level * (np.random.default_rng(seed).normal(size=(*shape, 2)) @ [1, 1j])


def psnr(image, truth):
    return 10 * np.log10(truth.max() ** 2 / np.mean((image - truth) ** 2))


def header(encoded, shown, more=""):
    """Each space is its matrix and then its field of view."""
    return HEADER.format(SPACE.format(*encoded), SPACE.format(*shown), more)


def write_cfl(path, array):
    path.with_suffix(".hdr").write_text("# Dimensions\n" + " ".join(map(str, array.shape)) + "\n")
    path.write_bytes(array.astype(np.complex64).tobytes("F"))


def read_cfl(path):
    shape = [int(word) for word in path.with_suffix(".hdr").read_text().splitlines()[1].split()]
    return np.fromfile(path, np.complex64).reshape(shape, order="F")


@pytest.fixture(scope="session")
def mr(images):
    """The functions above, and ``head(size, coils)``: complex coil images of a real head with a smooth phase."""

    def head(size, coils=4):
        phase = np.exp(1j * np.linspace(0, 2, size[1]))
        return birdcage(coils, size) * max(images(size).numpy()[:, 0], key=lambda image: -image[[0, -1]].sum()) * phase

    helpers = (fft, ifft, rss, lines, noise, psnr, header, write_cfl, read_cfl, head)
    return SimpleNamespace(**{helper.__name__: helper for helper in helpers})


@pytest.fixture
def run(tmp_path, monkeypatch):
    """``run(source, **keys)``: the images, by `zero_filled` unless a method is named. ``source`` may be an array."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("bench.reconstruction.reconstruct.write_preview", lambda path, *_: path.touch())  # for speed
    calls = []

    def call(source, out=None, **keys):
        calls.append(name := f"call{len(calls)}")
        if isinstance(source, np.ndarray):
            np.save(f"{name}_k.npy", source)
            source = f"{name}_k.npy"
        return bench.reconstruct(source, out or f"{name}.npy", **{"method": "zero_filled", "quiet": True} | keys)

    return call


@pytest.fixture(scope="session")
def small_general(tmp_path_factory):
    """The path of an untrained complex backbone of two stages."""
    model = build("general", {"stages": 2, "widths": [8, 8]})
    model.initialise(torch.Generator().manual_seed(0))
    path = tmp_path_factory.mktemp("weights") / "general.safetensors"
    write_checkpoint(path, model, Record(architecture="general", shape=model.shape))
    return path
