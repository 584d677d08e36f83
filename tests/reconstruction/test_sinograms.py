"""Sinograms that scikit-image made, stored in the ways that scanners and users store them."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.ndimage
import tifffile
from skimage.data import shepp_logan_phantom
from skimage.transform import iradon, radon, resize

import bench
from bench.metrics import psnr
from bench.reconstruction.reading import read_measurements
from bench.reconstruction.request import Request
from bench.reconstruction.sinogram import SinogramScan

EVEN = np.pad(resize(shepp_logan_phantom(), (62, 62), anti_aliasing=True), 1)
ODD = np.pad(EVEN, (0, 1))
HALF_TURN = np.arange(45) * 4.0
MU = 0.1


def read_scan(path, request):
    return SinogramScan(read_measurements(path, None, request), request)


def views(image=ODD, angles=HALF_TURN):
    return radon(image, angles).T


def counts(sinogram, photons=1e4):
    return photons * np.exp(-MU * sinogram)


def middle(image, side):
    margin = (len(image) - side) // 2
    return image[margin : margin + side, margin : margin + side]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """``run(array or path, **keys)``: the images, by FBP unless a method is named."""

    def call(source, **keys):
        folder = tmp_path_factory.mktemp("sinogram")
        if isinstance(source, np.ndarray):
            np.save(folder / "scan.npy", source)
            source = folder / "scan.npy"
        return bench.reconstruct(source, folder / "out.npy", **{"method": "fbp"} | keys)

    with pytest.MonkeyPatch.context() as patch:  # drawing takes longer than reconstructing
        patch.setattr("bench.reconstruction.reconstruct.write_preview", lambda path, *_: path.touch())
        yield call


@pytest.fixture(scope="module")
def as_expected(run):
    """The PSNR of the scan with room for the diagonal, and every key given."""
    wide = np.pad(views(), ((0, 0), (14, 14)))
    score = psnr(run(wide, method="pretrained", angles=180, centre=46, counts=False, size=65)[0], ODD)
    assert score > psnr(iradon(views().T, HALF_TURN), ODD) + 3
    return score


GOLDEN = np.arange(45) * 111.246
STORED = {
    "fills_detector": (views(), {}, "0 to 176 degrees, found"),
    "even_size": (views(EVEN), {}, "centre: 32 "),
    "off_axis": (np.pad(views(), ((0, 0), (10, 0))), {}, "centre: 42 "),
    "with_endpoint": (views(angles=np.linspace(0, 180, 45)), {}, "0 to 180 degrees"),
    "full_turn": (views(angles=np.arange(90) * 4.0), {}, "0 to 356 degrees"),
    "full_turn_with_endpoint": (views(angles=np.linspace(0, 360, 91)), {}, "0 to 360 degrees"),
    "counts": (counts(views()).astype(np.uint16), {}, "values: counts"),
    "transmission": (counts(views(), 1).T, {}, "values: counts"),
    "counts_over_a_dark": (counts(views()) + 500, {"dark": 500}, "values: counts"),
    "logarithm_without_a_flat": (views() - 90, {"axes": "vd"}, "values: line integrals"),
    "backwards": (views(angles=90 - HALF_TURN), {"angles": [90, -86]}, "90 to -86 degrees, as given"),
    "golden_angle": (views(angles=GOLDEN), {"angles": GOLDEN}, "centre: 32 "),
}


@pytest.mark.parametrize("name", STORED)
def test_each_way_of_storing_a_scan_is_within_a_decibel_of_the_expected_one(run, as_expected, capsys, name):
    sinogram, keys, said = STORED[name]
    (image,) = run(sinogram, method="pretrained", **keys)
    printed, truth = capsys.readouterr().out, EVEN if name == "even_size" else ODD
    assert said in printed
    assert len(image) == (85 if name == "off_axis" else len(truth))
    assert psnr(middle(image, len(truth)) / (MU if "counts" in printed else 1), truth) > as_expected - 1


@pytest.mark.parametrize("span", [180, 360])
def test_an_axis_between_cells_is_found_in_noisy_counts(tmp_path, span):
    shifted = scipy.ndimage.shift(np.pad(views(angles=np.arange(0, span, 3)), ((0, 0), (9, 9))), (0, -4.3))
    np.save(tmp_path / "s.npy", np.random.default_rng(0).poisson(counts(shifted)))
    scan = read_scan(tmp_path / "s.npy", Request(axes="vd"))
    assert float(scan.findings[2].split()[1]) == pytest.approx(36.7, abs=0.06)
    assert scan.slice(0).physics.geometry.degrees[-1] == span - 3


def test_noise_follows_the_counts(tmp_path):
    x = scipy.ndimage.gaussian_filter(np.pad(ODD, 16), 2)
    np.save(tmp_path / "s.npy", 7 * np.random.default_rng(0).poisson(counts(views(x), 2000)))
    problem = read_scan(tmp_path / "s.npy", Request()).slice(0)
    assert problem.physics.i0 == pytest.approx(2000, rel=0.15)
    assert problem.physics.mu * problem.y.max() == pytest.approx(MU * views(x).max(), rel=0.1)
    given = read_scan(tmp_path / "s.npy", Request(noise=140, flat=14000)).slice(0)
    assert given.physics.i0 == pytest.approx(1e4)


def test_a_size_smaller_than_the_object_is_a_part_of_the_whole_picture(run):
    whole, part = (run(views(), method="pretrained", size=size)[0] for size in (65, 33))
    assert psnr(part, middle(whole, 33).clip(0, 1)) > 35


def test_an_object_that_fills_scikit_images_circle(run, images):
    x = images((64, 64), 1, "sample_ct")[0, 0].numpy() * (np.hypot(*np.ogrid[-32:32, -32:32]) <= 32)
    assert psnr(run(views(x), axes="vd")[0], x) > psnr(iradon(views(x).T, HALF_TURN), x) - 0.5


def test_an_object_wider_than_the_detector_has_no_bright_rim(run):
    x = scipy.ndimage.gaussian_filter(1.0 * (np.hypot(*np.ogrid[-32:33, -32:33]) < 25), 1) / 2
    cut = views(x)[:, 12:-12]
    (image,) = run(cut, axes="vd", angles=180, centre=20, counts=False)
    inside = np.hypot(*np.ogrid[-20:21, -20:21]) < 19
    assert abs(image - 0.5)[inside].max() < 0.05 < abs(iradon(cut.T, HALF_TURN) - 0.5)[inside].max()


def test_a_full_turn_with_the_axis_near_one_edge_shows_the_whole_object(run):
    angles = np.arange(90) * 4.0
    (image,) = run(views(angles=angles)[:, 26:], axes="vd", angles=360, centre=6, counts=False)
    assert psnr(image, ODD) > psnr(iradon(views(angles=angles).T, angles), ODD) - 0.5


@pytest.mark.parametrize(
    ("sinogram", "keys", "said"),
    [
        *((views(angles=np.arange(45) * span / 45), {}, "angles=") for span in (90, 160, 200, 270, 720)),
        (views(angles=GOLDEN), {}, "angles="),
        (views()[::5], {}, "only 9 views; pass angles="),
        (views()[:, 14:], {"angles": 180, "counts": False}, "wider than the detector; pass centre="),
        (views(), {"angles": 360}, "check angles="),
        (views(), {"angles": np.radians(HALF_TURN)}, "not radians"),
        (views(), {"angles": [0, 1, 20]}, "3 angles, and there are 45 views"),
        (views(), {"centre": 70}, "off the detector"),
        (-views(), {}, "counts="),
        (views().max() - views(), {}, "counts="),
        (counts(views())[:, 14:-14], {}, "counts="),
        (np.pad(counts(np.pad(views(), ((0, 0), (8, 8)))), ((0, 0), (5, 5))), {}, "counts="),
        (counts(views())[:, 20:-20], {"counts": True}, "flat="),
        (counts(views()), {"flat": 100, "dark": 100}, "slice 0: view 0"),
        (views(), {"slices": [0, 1]}, "from 0 to 0"),
    ],
)
def test_what_cannot_be_told_is_refused_and_the_key_is_named(run, sinogram, keys, said):
    with pytest.raises(bench.UsageError, match=said):
        run(sinogram, axes="vd", **keys)


@pytest.fixture(scope="module")
def detector():
    """Projections (views, slices, cells) under an uneven beam with a dead cell, flats, darks and the truth."""
    truth, rng = MU * np.stack([ODD, ODD.T / 2, ODD[::-1] / 4]), np.random.default_rng(0)
    integrals = np.stack([np.pad(views(x, 20 + HALF_TURN), ((0, 0), (0, 6))) for x in truth], 1)
    beam, dark = rng.uniform(2e4, 4e4, (3, 71)), rng.uniform(900, 1100, (3, 71))
    beam[:, 68] = 0
    frames = beam * np.exp(-integrals) + dark, np.stack([0.9 * beam, 1.1 * beam]) + dark, np.stack([dark] * 2)
    return *(array.round().astype(np.uint16) for array in frames), truth


def assert_shows(images, truth):
    for image, x in zip(images, truth, strict=True):
        theirs = iradon(views(x, 20 + HALF_TURN).T, 20 + HALF_TURN)
        assert psnr(middle(image, 65) / x.max(), x / x.max()) > psnr(theirs / x.max(), x / x.max()) - 0.5


@pytest.mark.parametrize("layout", ["usual", "radians and slices first"])
def test_data_exchange_with_its_flats_darks_and_angles(run, detector, tmp_path, capsys, layout):
    *frames, truth = detector
    with h5py.File(tmp_path / "scan.hdf", "w") as file:
        for name, array in zip(("data", "data_white", "data_dark"), frames, strict=True):
            file[f"exchange/{name}"] = array if layout == "usual" else array.swapaxes(0, 1)
            file[f"exchange/{name}"].attrs["axes"] = "theta:y:x" if layout == "usual" else "y:theta:x"
        file["exchange/theta"] = 20 + HALF_TURN if layout == "usual" else np.radians(20 + HALF_TURN)
    assert_shows(run(tmp_path / "scan.hdf"), truth)
    lines = [line.partition(":")[2] for line in capsys.readouterr().out.splitlines() if line.startswith("slice")]
    assert lines == [lines[0]] * 3  # one scale and one noise level
    assert_shows(run(tmp_path / "scan.hdf", slices=[1, 2]), truth[1:])


def test_tiff_stacks_in_one_file_or_in_a_folder(run, detector, tmp_path):
    *frames, truth = detector
    (tmp_path / "folder").mkdir()
    for name, array in zip(("tomo", "flat", "dark"), frames, strict=True):
        tifffile.imwrite(tmp_path / f"{name}.tif", array, photometric="minisblack")
        for number, page in enumerate(array):
            tifffile.imwrite(tmp_path / "folder" / f"{name}_{number}.tif", page)
    np.savetxt(tmp_path / "angles.txt", 20 + HALF_TURN)
    fields = {"flat": tmp_path / "flat.tif", "dark": tmp_path / "dark.tif"}
    assert_shows(run(tmp_path / "tomo.tif", axes="vsd", angles=[20, 196], **fields), truth)
    assert_shows(run(tmp_path / "folder", angles=tmp_path / "angles.txt", slices=[0, 1]), truth[:2])
    tifffile.imwrite(tmp_path / "folder" / "preview.tif", frames[0][0])
    with pytest.raises(bench.UsageError, match=r"one series.*preview"):
        run(tmp_path / "folder")


@pytest.mark.data
@pytest.mark.parametrize(
    ("name", "last", "centre"),
    [
        ("sinogram-tooth/source/tomopy/data/tooth.h5", "179.01", 296.2),
        ("sinogram-neutron/data/sinogram_360_neutron_image.tif", "360", 245),
    ],
)
def test_real_scans_are_read_as_counts_with_their_angles_and_axis(name, last, centre):
    values, angles, axis = read_scan(Path(os.environ["BENCH_DATA"], name), Request()).findings
    assert "counts" in values
    assert f"from 0 to {last} degrees" in angles
    assert float(axis.split()[1]) == pytest.approx(centre, abs=0.5)


def test_the_keys_on_the_command_line(cli):
    np.save("s.npy", counts(views()) + 50)
    keys = ["method=fbp", "angles=180", "centre=32", "counts=true", "flat=10050", "dark=50", "projector=fourier"]
    status, printed, _ = cli("reconstruct", "s.npy", "--out", "out.npy", *keys, "slices=[0,0]")
    assert (status, printed.count("as given"), "fourier projector" in printed) == (0, 2, True)
    assert psnr(np.load("out.npy") / MU, ODD) > psnr(iradon(views().T, HALF_TURN), ODD) - 0.5
