"""`reconstruct` replaces only its own result, finds faults before it works, and goes on after a kill."""

import subprocess
import sys

import numpy as np
import pytest
from skimage.data import shepp_logan_phantom
from skimage.transform import radon, resize

import bench
from bench.registry import method_class

IMAGE = np.pad(resize(shepp_logan_phantom(), (29, 29), anti_aliasing=True), 2)
KSPACE = np.stack([np.fft.fft2(np.rot90(IMAGE, turns)) for turns in range(3)])
SINOGRAMS = np.stack([radon(np.rot90(IMAGE, turns), np.arange(30) * 6).T for turns in range(3)])
DIES_ON_THE_LAST_SLICE = """
import os, sys
import bench, torch
from bench.registry import method_class

torch.set_num_threads(1)  # so that the slices take turns
method = method_class("pretrained")
adapt = method.adapt
method.adapt = lambda *given, seeds: os._exit(9) if seeds == [2] else adapt(*given, seeds=seeds)
bench.reconstruct("scan.npy", "out.npy", method="pretrained", axes=sys.argv[1])
"""


@pytest.fixture
def solved(monkeypatch):
    """The numbers of the slices that `pretrained` is asked for."""
    numbers, method = [], method_class("pretrained")
    adapt = method.adapt
    monkeypatch.setattr(method, "adapt", lambda *given, seeds: numbers.extend(seeds) or adapt(*given, seeds=seeds))
    return numbers


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("other", ["k2.npy", "k2_preview.png"])
def test_a_file_of_the_users_is_never_replaced(cli, tmp_path, solved, other):
    np.save("k.npy", KSPACE[0])
    (tmp_path / other).write_bytes(b"another scan")
    before = contents(tmp_path)
    status, _, error = cli("reconstruct", "k.npy", "--out", "k2.npy", "method=pretrained")
    assert (status, other in error, solved) == (2, True, [])
    assert contents(tmp_path) == before


def test_only_the_same_input_replaces_a_result(cli, tmp_path):
    np.save("a.npy", KSPACE[0])
    np.save("copy.npy", KSPACE[0])
    np.save("b.npy", KSPACE[1])
    for name in ("a.npy", "a.npy", "copy.npy"):
        assert cli("reconstruct", name, "--out", "out.npy", "method=zero_filled")[0] == 0
    before = contents(tmp_path)
    status, _, error = cli("reconstruct", "b.npy", "--out", "out.npy", "method=zero_filled")
    assert (status, "not made from this input" in error) == (2, True)
    assert contents(tmp_path) == before
    np.save("out.npy", IMAGE)
    assert "was changed" in cli("reconstruct", "a.npy", "--out", "out.npy", "method=zero_filled")[2]


def test_an_output_that_cannot_be_written_is_found_first(cli, solved):
    np.save("k.npy", KSPACE[0])
    status, _, error = cli("reconstruct", "k.npy", "--out", "k.npy/inside/out.npy", "method=pretrained")
    assert (status, "cannot write to k.npy/inside" in error, solved) == (2, True, [])


@pytest.mark.parametrize("axes", ["shw", "svd"])
def test_a_bad_last_slice_is_found_first_and_named(cli, solved, axes):
    volume = KSPACE.copy() if axes == "shw" else 1e4 * np.exp(-0.1 * np.pad(SINOGRAMS, ((0, 0), (0, 0), (4, 4))))
    volume[2, :2] = 0
    np.save("scan.npy", volume)
    status, _, error = cli("reconstruct", "scan.npy", "--out", "out.npy", "method=pretrained", f"axes={axes}")
    assert (status, "slice 2:" in error, solved) == (2, True, [])


@pytest.mark.parametrize(("volume", "axes"), [(KSPACE, "shw"), (SINOGRAMS, "svd")], ids=["k-space", "sinograms"])
def test_finished_slices_survive_a_kill(tmp_path, solved, volume, axes):
    np.save(tmp_path / "scan.npy", volume)
    assert subprocess.run([sys.executable, "-c", DIES_ON_THE_LAST_SLICE, axes], cwd=tmp_path).returncode == 9
    resumed = bench.reconstruct(tmp_path / "scan.npy", tmp_path / "out.npy", method="pretrained", axes=axes)
    assert solved == [2]
    assert not list(tmp_path.glob("*.slices"))
    straight = bench.reconstruct(tmp_path / "scan.npy", tmp_path / "straight.npy", method="pretrained", axes=axes)
    np.testing.assert_allclose(resumed, straight, atol=1e-5 * straight.max(), rtol=0)


@pytest.mark.parametrize("change", ["nothing", "key", "data", "damage"])
def test_a_kept_slice_is_used_only_while_it_is_right(tmp_path, monkeypatch, solved, change):
    def interrupt(*given):
        raise KeyboardInterrupt

    source, keys = tmp_path / "k.npy", {"method": "pretrained"}
    np.save(source, KSPACE[0])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr("bench.reconstruction.reconstruct.write_images", interrupt)
        bench.reconstruct(source, tmp_path / "out.npy", **keys)
    if change == "key":
        keys["options"] = {"flips": True}
    elif change == "data":
        np.save(source, KSPACE[1])
    elif change == "damage":
        next(tmp_path.glob("*.slices/*.npy")).write_bytes(b"")
    bench.reconstruct(source, tmp_path / "out.npy", **keys)
    assert solved == ([0] if change == "nothing" else [0, 0])


def test_a_sinogram_volume_is_fitted_once_and_the_fit_survives_an_interruption(tmp_path, monkeypatch, small_backbone):
    method, fitted, source = method_class("bias_tuning"), [], tmp_path / "scan.npy"
    fit, apply = method.fit, method.apply
    monkeypatch.setattr(method, "fit", lambda *given, seeds: fitted.append(seeds) or fit(*given, seeds=seeds))

    def interrupted(*given, seeds):
        if seeds == [1]:
            raise KeyboardInterrupt
        return apply(*given, seeds=seeds)

    def run(out, **more):
        keys = {"method": "bias_tuning", "steps": 2, "options": {"draws": 1}, "backbone": small_backbone}
        return bench.reconstruct(source, tmp_path / out, axes="svd", angles=180, **keys, **more)

    np.save(source, SINOGRAMS)
    with monkeypatch.context() as patch:
        patch.setattr(method, "apply", interrupted)
        with pytest.raises(KeyboardInterrupt):
            run("out.npy")
    resumed = run("out.npy")
    assert fitted == [[0, 1, 2]]
    assert not list(tmp_path.glob(".*.slices"))
    np.testing.assert_array_equal(resumed, run("straight.npy"))
    assert not np.array_equal(resumed, run("apart.npy", fit="slice"))
    assert len(fitted) == 2


def test_a_network_of_ones_own_reconstructs(cli, tmp_path, own_registry):
    (tmp_path / "net.py").write_text(
        "import torch\nclass Half(torch.nn.Module):\n"
        "    def forward(self, y, physics):\n        return physics.start(y) / 2\n"
    )
    np.save("scan.npy", SINOGRAMS[0])
    words = "reconstruct", "scan.npy", "angles=180", "centre=16", "--out"
    assert cli(*words, "half.npy", "method=pretrained", "backbone=net.py:Half")[::2] == (0, "")
    assert cli(*words, "fbp.npy", "method=fbp")[0] == 0
    np.testing.assert_allclose(2 * np.load("half.npy"), np.load("fbp.npy"), atol=1e-6)
