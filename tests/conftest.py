import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import bench
from bench.cli.main import main
from bench.data.datasets import open_dataset
from bench.metrics import psnr
from bench.models.checkpoint import Record, write_checkpoint
from bench.models.loading import build
from bench.models.unrolled import Unrolled
from bench.recipe import Recipe
from bench.runner import work


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("data") and not os.environ.get("BENCH_DATA"):
            item.add_marker(pytest.mark.skip(reason="BENCH_DATA is not set"))
        if item.get_closest_marker("slurm") and not os.environ.get("SLURM_CONF"):
            item.add_marker(pytest.mark.skip(reason="SLURM_CONF is not set"))
        if item.get_closest_marker("cuda") and not torch.cuda.is_available():
            item.add_marker(pytest.mark.skip(reason="no GPU"))


def pytest_configure(config):
    if "PYTEST_XDIST_WORKER" in os.environ:  # the workers share the cores
        os.environ["OMP_NUM_THREADS"] = "1"
        torch.set_num_threads(1)


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        if os.environ.get("BENCH_DATA"):
            patch.setenv("BENCH_DATA", str(Path(os.environ["BENCH_DATA"]).resolve()))
        yield


@pytest.fixture(scope="session")
def images():
    """``images(size, count, dataset)``: real scans as a (B, 1, H, W) tensor."""

    def load(size=None, count=None, dataset="sample"):
        data = open_dataset(dataset)
        return torch.from_numpy(np.stack([data.image(sample, size) for sample in data.samples("test", count)]))[:, None]

    return load


@pytest.fixture(scope="session")
def scores():
    """``scores(images, truths)``: each image's PSNR."""
    return lambda out, x: np.array([psnr(a[0], b[0]) for a, b in zip(out.cpu().numpy(), x.cpu().numpy(), strict=True)])


@pytest.fixture(scope="session")
def small_backbone(tmp_path_factory):
    """The path of the first two stages of `brain_noisy`, for tests that need a network but not a good one."""
    model, path = Unrolled(stages=2), tmp_path_factory.mktemp("weights") / "small.safetensors"
    model.load_state_dict(bench.load_model("brain_noisy").state_dict(), strict=False)
    write_checkpoint(path, model, Record(shape=model.shape, recipe=Recipe(shape=model.shape)))
    return path


@pytest.fixture(scope="session")
def weights_for(small_backbone, tmp_path_factory):
    """``weights_for(method)``: the name or path of a small network of the kind that it needs, or None."""
    shapes = {
        "unet": {"widths": [4, 8]},
        "restormer": {"width": 8, "blocks": [1, 1, 1, 1], "refinement": 1},
        "score": {"widths": [4, 4, 4, 4], "blocks": 1, "sigma_max": 1},
    }
    found = {None: None, "backbone": small_backbone, "denoiser": "prior_natural"}

    def find(method):
        if (role := method.needs) not in found:
            model = build(role, shapes.get(role, {"stages": 3, "width": 4}))
            model.initialise(torch.Generator().manual_seed(0))
            found[role] = tmp_path_factory.mktemp("weights") / f"{role}.safetensors"
            write_checkpoint(found[role], model, Record(architecture=role, shape=model.shape))
        return found[role]

    return find


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """``cli(*words)``: the exit status, standard output and standard error of a command run in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*words):
        status = main([str(word) for word in words])
        return status, *capsys.readouterr()

    return call


@pytest.fixture
def tiny(small_backbone, tmp_path):
    """``tiny(**overrides)``: the rows of a run that takes a fraction of a second."""

    def run(**overrides):
        keys = {
            "scale": "quick",
            "out": tmp_path / "run",
            "quiet": True,
            "device": "cpu",
            "precision": "fp32",
            "masks": ["gaussian"],
            "ratios": [0.25],
            "size": [24, 20],
            "steps": 2,
            "backbones": [small_backbone],
            "methods": ["zero_filled", "pretrained", "bias_tuning"],
            "figures": [],
        }
        return bench.run(overrides.pop("suite", "mri_noisy"), **keys | overrides)

    return run


@pytest.fixture(scope="session")
def kspace_of(images):
    """``kspace_of(slices, coils)``: fully sampled k-space (slices, coils, 32, 28) of real scans behind smooth coils."""

    def simulate(slices, coils=3):
        rng, across = np.random.default_rng(0), np.linspace(-1, 1, 28)
        maps = np.stack([np.exp(-((across - centre) ** 2) + 1j * centre * across) for centre in np.arange(coils) - 1])
        coil_images = images((32, 28), slices).numpy() * maps[:, None]
        kspace = np.fft.fftshift(np.fft.fft2(np.fft.ifftshift(coil_images, (-2, -1)), norm="ortho"), (-2, -1))
        return (kspace + 0.005 * (rng.normal(size=(*kspace.shape, 2)) @ [1, 1j])).astype(np.complex64)

    return simulate


@pytest.fixture
def raw(tmp_path):
    """``raw(**overrides)``: the rows of the suite `raw` under one mask."""
    keys = {"scale": "quick", "out": tmp_path / "run", "quiet": True, "device": "cpu", "precision": "fp32"}
    keys |= {"masks": ["equispaced"], "ratios": [0.5], "samples": None, "methods": ["zero_filled"], "figures": []}
    return lambda **overrides: bench.run("raw", **keys | overrides)


@pytest.fixture
def computed(tiny, monkeypatch):
    """``computed(**overrides)``: the method of each unit that a run had to compute; ``computed.rows`` are its rows."""
    execute, units = work.execute, []
    monkeypatch.setattr(
        work, "execute", lambda c, s, *a: units.extend([c.column.method.name] * len(s)) or execute(c, s, *a)
    )

    def run(**overrides):
        units.clear()
        run.rows = tiny(**overrides)
        return list(units)

    return run


@pytest.fixture
def own_registry(monkeypatch, tmp_path):
    """Methods and modules that a test loads from its folder are forgotten after it."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("bench.registry._REGISTERED", dict(bench.registry._REGISTERED))
    yield
    for name, module in list(sys.modules.items()):
        if str(tmp_path) in str(vars(module).get("__file__")):
            del sys.modules[name]


@pytest.fixture
def compile_latex(tmp_path_factory):
    """``compile_latex(path)``: the text of the PDF. Skips where pdflatex is missing, except in CI."""

    def compile_(path):
        if not (shutil.which("pdflatex") and shutil.which("pdftotext")) and not os.environ.get("CI"):
            pytest.skip("pdflatex or pdftotext is not installed")
        folder = tmp_path_factory.mktemp("latex")
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "-jobname=out", path]
        done = subprocess.run(command, cwd=folder, capture_output=True, encoding="latin-1")
        assert done.returncode == 0, done.stdout[-1500:]
        return " ".join(subprocess.check_output(["pdftotext", folder / "out.pdf", "-"], encoding="utf-8").split())

    return compile_
