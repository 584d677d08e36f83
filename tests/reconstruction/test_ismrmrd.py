"""ISMRMRD files, written by the ``ismrmrd`` package, give what the same k-space gives as an array."""

import subprocess
import sys

import h5py
import ismrmrd
import nibabel
import numpy as np
import pytest

from bench.errors import UsageError

SPACES = (64, 28, 1, 128, 56, 3), (32, 28, 1, 64, 56, 3)
LIMITS = "<encodingLimits><kspace_encoding_step_1><center>{}</center></kspace_encoding_step_1></encodingLimits>"


def readout(samples, *flags, centre=None, depth=0, **counters):
    made = ismrmrd.Acquisition.from_array(samples.astype(np.complex64))
    made.center_sample = samples.shape[1] // 2 if centre is None else centre
    made.position[2], made.slice_dir[2] = depth, 1
    for name, value in counters.items():
        setattr(made.idx, {"line": "kspace_encode_step_1", "partition": "kspace_encode_step_2"}.get(name, name), value)
    for flag in flags:
        made.set_flag(getattr(ismrmrd, f"ACQ_IS_{flag}"))
    return made


def readouts(k, *flags, **more):
    """One for each sampled column of (coils, H, W)."""
    return [readout(k[..., line], *flags, line=line, **more) for line in np.flatnonzero(k.any((0, 1)))]


@pytest.fixture
def write(mr, run):
    def call(acquisitions, more="", spaces=SPACES, name="scan.mrd"):
        with ismrmrd.File(name, "w") as file:
            file["dataset"].acquisitions = acquisitions
        with ismrmrd.Dataset(name) as file:
            file.write_xml_header(mr.header(*spaces, more))
        return name

    return call


@pytest.fixture(scope="module")
def k(mr):
    """With a readout that is oversampled twice."""
    return mr.fft(np.pad(mr.head((32, 28)), [(0, 0), (16, 16), (0, 0)])) + mr.noise((4, 64, 28))


@pytest.fixture
def as_array(mr, run):
    def call(kspace):
        with h5py.File("array.h5", "w") as file:
            file.update({"kspace": kspace[None].astype(np.complex64), "ismrmrd_header": mr.header(*SPACES)})
        return run("array.h5")

    return call


def same(image, expected):
    np.testing.assert_allclose(image, expected, atol=1e-4)


def test_slices_are_put_in_order_and_averaged_and_other_readouts_left_out(run, mr, write, k, capsys):
    junk, acquisitions = 9 + mr.noise(k.shape, 5), []
    for number, depth in enumerate([0, 8, 4]):
        for average, error in enumerate([junk, -junk]):
            acquisitions += readouts((1 + depth) * k + error, slice=number, average=average, depth=depth)
    for flag in ("NAVIGATION_DATA", "PHASECORR_DATA", "DUMMYSCAN_DATA", "PHASE_STABILIZATION"):
        acquisitions += [readout(junk[:2, :50, 0], flag, line=14)]
    acquisitions += [readout(mr.noise((4, 500)), "NOISE_MEASUREMENT")]
    np.random.default_rng(0).shuffle(acquisitions)
    images = run(write(acquisitions), "out.nii", quiet=False)
    same(images, np.array([1, 5, 9])[:, None, None] * mr.rss(k)[16:48])
    assert nibabel.load("out.nii").header.get_zooms() == (2, 2, 4)
    assert "from the noise scan" in capsys.readouterr().out


def test_partial_echoes_and_lines_go_where_their_centres_say(run, mr, write, as_array, k):
    acquisitions = []
    for line in range(6, 28):
        samples = np.pad(k[:, 16:, line], [(0, 0), (3, 2)], constant_values=99)
        acquisitions.append(readout(samples, line=line - 6, centre=19))
        acquisitions[-1].discard_pre, acquisitions[-1].discard_post = 3, 2
    measured = np.pad(k[:, 16:, 6:], [(0, 0), (16, 0), (6, 0)])
    same(run(write(acquisitions, LIMITS.format(8))), as_array(measured))


def test_reversed_readouts_are_turned_round(run, mr, write, k):
    same(run(write(readouts(k[:, ::-1], "REVERSE", centre=31)))[0], mr.rss(k)[16:48])


def test_embedded_calibration_lines_are_part_of_the_image(run, mr, write, as_array, k):
    regular, centre = mr.lines(28, centre=0), mr.lines(28, every=99)
    acquisitions = readouts(k * (regular & ~centre)) + readouts(k * (centre & ~regular), "PARALLEL_CALIBRATION")
    acquisitions += readouts(k * (centre & regular), "PARALLEL_CALIBRATION", "PARALLEL_CALIBRATION_AND_IMAGING")
    same(run(write(acquisitions)), as_array(k * mr.lines(28)))


def test_a_separate_calibration_gives_only_the_maps(run, mr, write, k):
    other_contrast = 30j * k[:, 16:48, 6:22]
    acquisitions = readouts(k * mr.lines(28, centre=0)) + readouts(other_contrast, "PARALLEL_CALIBRATION")
    assert mr.psnr(run(write(acquisitions), method="sparse_mri", steps=20)[0], mr.rss(k)[16:48]) > 28


@pytest.mark.parametrize("counter", ["contrast", "repetition", "phase", "set"])
def test_one_of_several_images_must_be_selected(cli, mr, write, k, counter):
    source = write(readouts(k) + readouts(3 * k, **{counter: 1}))
    words = "reconstruct", source, "--out", "out.npy", "method=zero_filled"
    for keys in ([], [f"select.{counter}=2"]):
        status, _, error = cli(*words, *keys)
        assert (status, f"2 {counter}s, numbered 0 to 1" in error, f"select.{counter}=0" in error) == (2, True, True)
    assert cli(*words, f"select.{counter}=1")[0] == 0
    same(np.load("out.npy"), 3 * mr.rss(k)[16:48])


def test_a_3d_scan_is_cropped_along_all_its_axes(run, mr, write):
    volume = mr.head((20, 18))[:, None] * np.pad(np.linspace(1, 2, 4), 2)[:, None, None]
    k = mr.fft(volume, (1, 2, 3)) + mr.noise(volume.shape)
    acquisitions = [readout(k[:, :, y, z], line=y, partition=z) for z in range(18) for y in range(20)]
    source = write(acquisitions, spaces=((8, 20, 18, 8, 40, 54), (4, 20, 16, 4, 40, 48)))
    same(run(source, "out.nii"), np.linalg.norm(mr.ifft(k, (1, 2, 3)), axis=0)[2:6, :, 1:17])
    assert nibabel.load("out.nii").header.get_zooms() == (3, 2, 1)


def test_what_cannot_be_reconstructed_says_why(run, write, k):
    cases = {
        "trajectory radial": (readouts(k), "<trajectory>radial</trajectory>"),
        "both directions": (readouts(k)[::2] + readouts(k, "REVERSE")[1::2], ""),
        "no readout of an image": (readouts(k, "NOISE_MEASUREMENT"), ""),
        "numbers of coils": (readouts(k) + readouts(k[:2]), ""),
        "cannot be read": (readouts(k), "<unclosed>"),
    }
    for cause, (acquisitions, more) in cases.items():
        with pytest.raises(UsageError, match=cause):
            run(write(acquisitions, more))


def test_loading_the_library_prints_nothing_and_leaves_the_warnings_as_they_were():
    code = "import warnings as w, bench.data.readouts as r; old = w.filters[:]; r._library(); assert w.filters == old"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stderr == b""
