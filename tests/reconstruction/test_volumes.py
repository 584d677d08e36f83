"""A volume of k-space has one preparation and one fit, and is never in memory as a whole."""

import re
import tracemalloc

import h5py
import numpy as np
import pytest
import torch

import bench
from bench.errors import UsageError
from bench.physics.preparation import Preparation
from bench.reconstruction import timing
from bench.registry import method_class

SIZE = (32, 28)


@pytest.fixture(scope="module")
def volume(mr):
    """Twelve slices with masks of their own. The first holds only noise, and the last nothing."""
    peaks = np.array([0, *np.linspace(1, 0.5, 11)])[:, None, None, None]
    k = peaks * mr.fft(mr.head(SIZE)) + mr.noise((12, 4, *SIZE))
    k *= np.stack([mr.lines(28, 2 + number % 2) for number in range(12)])[:, None, None]
    k[-1] = 0
    return k.astype(np.complex64)


@pytest.fixture
def adapting(small_general):
    return {"axes": "schw", "method": "bias_tuning", "steps": 2, "options": {"draws": 1}, "backbone": small_general}


@pytest.fixture
def fits(monkeypatch):
    """The physics and the slices' numbers of each fit."""
    calls, method = [], method_class("bias_tuning")
    fit = method.fit
    monkeypatch.setattr(
        method, "fit", lambda *given, seeds: calls.append((given[-1], seeds)) or fit(*given, seeds=seeds)
    )
    return calls


def test_one_fit_takes_a_few_slices_with_anatomy_and_none_is_prepared_twice(run, volume, adapting, fits, monkeypatch):
    prepared, of_slice = [], Preparation.of_slice
    monkeypatch.setattr(Preparation, "of_slice", lambda *given: prepared.append(given[0]) or of_slice(*given))
    images = run(volume, **adapting, quiet=False)
    ((physics, numbers),) = fits
    assert (len(numbers), min(numbers) > 0, max(numbers)) == (8, True, 10)
    np.testing.assert_array_equal(physics.mask[:, 0], volume[numbers, 0] != 0)
    assert not torch.equal(*physics.coil_maps[:2])
    assert (len(prepared), len(set(map(id, prepared)))) == (11, 1)  # so one scale and one noise level
    assert images[10].max() / images[1].max() == pytest.approx(0.55, abs=0.1)
    assert not images[11].any()


def test_a_saved_fit_is_used_again(run, volume, adapting, fits, small_general):
    first = run(volume[1:3], save_state="fits/a.safetensors", **adapting)
    keys = {"axes": "schw", "state": "fits/a.safetensors", "backbone": small_general}
    np.testing.assert_array_equal(run(volume[1:3], method=None, **keys), first)
    assert len(fits) == 1
    assert not np.array_equal(run(volume[1:3], **adapting | {"steps": 0}), first)
    with pytest.raises(UsageError, match="fitted by bias_tuning, so zero_filled"):
        run(volume, **keys)
    with pytest.raises(UsageError, match="not made from this input"):
        run(volume[3:5], save_state="fits/a.safetensors", **adapting)
    with pytest.raises(UsageError, match=r"save_state= .* zero_filled has none"):
        run(volume, axes="schw", save_state="b.safetensors")


def test_slices_side_by_side_give_the_same_images(run, volume, small_general):
    keys, threads, results = (
        {"axes": "schw", "method": "pretrained", "backbone": small_general},
        torch.get_num_threads(),
        [],
    )
    try:
        for count in (1, 2):
            torch.set_num_threads(count)
            results.append(run(volume[:4], precision="fp32", **keys))
            assert torch.get_num_threads() == count
    finally:
        torch.set_num_threads(threads)
    np.testing.assert_allclose(*results, atol=1e-4)


def test_the_expected_time_follows_the_timed_pass_and_comes_first(run, volume, adapting, monkeypatch, capsys):
    for seconds in (60, 120):
        monkeypatch.setattr(timing, "_seconds", lambda *given, seconds=seconds: seconds)
        run(volume[1:3], quiet=False, **adapting)
        minutes = re.search(r"expected time: about (\d+) min\nfitting", capsys.readouterr().out)[1]
        assert int(minutes) == seconds / 60 * (2 * 3 + 2)  # three passes for each step, and one for each slice


def test_memory_does_not_grow_with_the_volume(run, mr):
    k, peaks = (mr.fft(mr.head((64, 64), 16)) + mr.noise((16, 64, 64))).astype(np.complex64), []
    with h5py.File("k.h5", "w") as file:
        file["kspace"] = np.stack([k] * 24)
    run("k.h5", slices=[0, 0])  # for the imports
    for last in (7, 23):
        tracemalloc.start()
        run("k.h5", slices=[0, last], sets=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 4 * k.nbytes


def test_the_preview_shows_true_zero_filling_the_result_and_the_residual(run, mr, volume, monkeypatch):
    shown = {}

    def write_preview(path, pictures, layout):
        shown.update(pictures)
        path.touch()

    monkeypatch.setattr("bench.reconstruction.reconstruct.write_preview", write_preview)
    (image,) = run(volume[1], axes="chw", method="sparse_mri", steps=10)
    assert list(shown) == ["Zero-filled", "After: SparseMRI", "Data residual, times 10"]
    np.testing.assert_allclose(shown["Zero-filled"], mr.rss(volume[1]), atol=1e-5)
    np.testing.assert_array_equal(shown["After: SparseMRI"], image)
    assert 0.003 < shown["Data residual, times 10"].mean() / 10 < 0.03  # the noise of four coils is 0.006


@pytest.mark.parametrize(
    "keys", [{"method": "pretrained", "backbone": "brain_noiseless"}, {"method": "pnp", "options": {"iterations": 30}}]
)
def test_networks_for_real_images_still_beat_zero_filling(run, mr, keys):
    k = mr.fft(mr.head((48, 40))) + mr.noise((4, 48, 40))
    measured = k * (bench.make_mask("poisson", (48, 40), 0.4).numpy().astype(bool) | mr.lines(40, 99))
    assert mr.psnr(run(measured, axes="chw", **keys)[0], mr.rss(k)) > mr.psnr(mr.rss(measured), mr.rss(k)) + 3


def test_a_network_for_real_images_is_fitted_once_too(run, volume, adapting, fits, small_backbone):
    run(volume[1:3], **adapting | {"backbone": small_backbone})
    assert [(physics.channels, numbers) for physics, numbers in fits] == [(1, [0, 1])]
