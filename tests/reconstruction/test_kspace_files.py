"""Each way to store k-space gives the image that NumPy's FFT gives, or a message that names the cause."""

import shutil
import subprocess

import h5py
import nibabel
import numpy as np
import pytest
import scipy.io

from bench.data.encoding import read_encodings
from bench.data.formats import read_slices
from bench.errors import UsageError

SIZE = (41, 36)


@pytest.fixture(scope="module")
def coil_images(mr):
    return mr.head(SIZE) + mr.noise((4, *SIZE))


@pytest.fixture(scope="module")
def ball(mr):
    """(coils, x, h, w) images of a head that narrows toward both ends of x."""
    profile = np.hanning(24) * np.linspace(1, 2, 24)
    volume = mr.head((32, 28))[:, None] * profile[:, None, None]
    return volume + mr.noise(volume.shape)


def same(image, expected, within=1e-4):
    np.testing.assert_allclose(np.squeeze(image), expected, atol=within * abs(expected).max())


def test_named_arrays_and_fields_of_structs(run, mr, coil_images):
    k, other = mr.fft(coil_images), np.ones((20, 20), complex)
    parts = np.rec.fromarrays([k.real, k.imag], names="real,imag")
    with h5py.File("a.h5", "w") as file:
        file.update({"kspace": other, "scans/second": k, "parts": parts})
    with h5py.File("new.mat", "w") as file:
        file.update({"scan/raw/k": parts.transpose(0, 2, 1), "scan/mask": other.real})
    scipy.io.savemat("old.mat", {"scan": {"raw": {"k": k.transpose(1, 2, 0)}, "mask": other, "name": "text"}})
    scipy.io.savemat("only.mat", {"scan": {"k": k.transpose(1, 2, 0), "te": 3.0}})
    for source in ("a.h5::scans/second", "a.h5::/parts"):
        same(run(source, axes="chw"), mr.rss(k))
    for source in ("new.mat::scan.raw.k", "old.mat::scan.raw.k", "only.mat"):
        same(run(source, axes="hwc"), mr.rss(k))
    for source, listed in {
        "a.h5::third": "scans/second",
        "old.mat": "scan.raw.k",
        "new.mat::scan": "scan.mask",
    }.items():
        with pytest.raises(UsageError, match=f"::NAME.*{listed}"):
            run(source, axes="chw")


def test_a_data_set_reads_a_named_array_of_hdf5(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["scan"] = image = np.arange(400.0).reshape(20, 20)
    np.testing.assert_array_equal(read_slices(tmp_path / "a.h5", "scan"), [image])


@pytest.mark.parametrize("before", [(), (-1,), (-2, -1)])
@pytest.mark.parametrize("after", [(), (-2, -1)])
def test_any_use_of_fftshift_leaves_the_head_in_the_middle(run, mr, coil_images, before, after):
    k = np.fft.fftshift(np.fft.fft2(np.fft.ifftshift(coil_images, before), norm="ortho"), after)
    same(run(k, axes="chw"), np.linalg.norm(coil_images, axis=0))


def test_the_shift_can_be_given(run, mr, coil_images):
    k = np.fft.fftshift(np.fft.fft2(coil_images, norm="ortho"), (1, 2))
    same(run(k, axes="chw", shift="none"), mr.rss(k))
    same(run(k, axes="chw", shift="w"), np.fft.ifftshift(mr.rss(k), 1))


def test_coil_images_give_the_image_of_their_kspace(run, mr, coil_images):
    same(run(coil_images, axes="chw"), np.linalg.norm(coil_images, axis=0))
    k = mr.fft(coil_images) * mr.lines(SIZE[1])
    same(run(mr.ifft(k).astype(np.complex64), axes="chw"), run(k, axes="chw")[0], 1e-3)


@pytest.mark.parametrize("coils", [4, 32])
def test_coils_last_in_hdf5_are_refused_until_named(run, mr, coils):
    k = mr.fft(mr.head(SIZE, coils)) + mr.noise((coils, *SIZE))
    with h5py.File("k.h5", "w") as file:
        file["kspace"] = np.moveaxis(k, 0, -1)[None]
    with pytest.raises(UsageError, match=f"41 coils of 36x{coils}.*axes=shwc"):
        run("k.h5")
    for axes in ("shwc", "hwc"):
        same(run("k.h5", axes=axes), mr.rss(k))


def test_3d_kspace_in_any_form_gives_its_volume(run, mr, ball, tmp_path):
    k, truth = mr.fft(ball, (1, 2, 3)), np.linalg.norm(ball, axis=0)
    mr.write_cfl(tmp_path / "k.cfl", np.moveaxis(k, 0, -1))
    mr.write_cfl(tmp_path / "transformed.cfl", np.moveaxis(mr.ifft(k, (1,)), 0, -1))
    mr.write_cfl(tmp_path / "slices_third.cfl", mr.ifft(k, (1,)).transpose(2, 3, 1, 0))
    for source, stored in {"k": truth, "transformed": truth, "slices_third": np.moveaxis(truth, 0, -1)}.items():
        same(run(f"{source}.cfl", f"{source}_out.cfl"), truth)
        same(mr.read_cfl(tmp_path / f"{source}_out.cfl"), stored)
    same(run(k.transpose(2, 3, 1, 0), axes="hwxc", slices=[10, 12]), truth[10:13])
    same(run(np.fft.fftn(ball, axes=(1, 2, 3), norm="ortho"), axes="cxhw", slices=[3, 4]), truth[3:5])
    with pytest.raises(UsageError, match="not its readout"):
        run(k * mr.lines(24, centre=6)[:, None, None], axes="cxhw")


def write_fastmri(mr, k):
    rows = k.shape[1]
    with h5py.File("k.h5", "w") as file:
        file["kspace"] = k.astype(np.complex64)[None]
        file["ismrmrd_header"] = mr.header((rows, 44, 1, 2 * rows, 66.3, 4.5), (rows // 2, 36, 1, rows, 54, 3))


@pytest.fixture(scope="module")
def oversampled(mr):
    """Its readout has a real scan's length, since cropping a partial echo spoils about one sample at its edge."""
    return mr.fft(np.pad(mr.head((128, 36)), [(0, 0), (64, 64), (4, 4)])) + mr.noise((4, 256, 44))


def test_fastmris_header_gives_the_crop_and_the_voxel(run, mr, oversampled, capsys):
    write_fastmri(mr, oversampled)
    same(run("k.h5", "out.nii.gz", quiet=False), mr.rss(oversampled)[64:192, 4:40])
    assert "leaves 128 rows" in capsys.readouterr().out
    scan = nibabel.load("out.nii.gz")
    assert (scan.header.get_zooms(), scan.header.get_xyzt_units()[0]) == ((1.5, 2, 3), "mm")


def test_a_column_fewer_than_the_header_says_still_leaves_its_crop(run, mr, oversampled):
    write_fastmri(mr, narrower := oversampled[..., 5:40])
    same(run("k.h5"), mr.rss(narrower)[64:192])


@pytest.mark.parametrize(("missing", "decibels"), [(0, 0.01), (32, 0.5)], ids=["whole echo", "partial echo"])
def test_removing_the_oversampling_gives_the_scan_that_never_had_any(run, mr, oversampled, missing, decibels):
    def measured(k, missing):
        return k * mr.lines(44) * (np.arange(k.shape[1]) >= missing)[:, None]

    plain, keys = mr.fft(mr.ifft(oversampled)[:, 64:192]), {"method": "sparse_mri", "steps": 10}
    write_fastmri(mr, measured(oversampled, 2 * missing))
    images = run("k.h5", **keys)[0], run(measured(plain, missing), axes="chw", **keys)[0, :, 4:40]
    ours, expected = (mr.psnr(image, mr.rss(plain)[:, 4:40]) for image in images)
    assert ours == pytest.approx(expected, abs=decibels)


def test_undersampled_readouts_are_cropped_only_afterwards(run, mr, oversampled):
    k = oversampled * (mr.lines(44) | (np.random.default_rng(0).random((256, 44)) < 0.2))
    write_fastmri(mr, k)
    keys = {"method": "sparse_mri", "steps": 10}
    same(run("k.h5", **keys), run(k, axes="chw", **keys)[0, 64:192, 4:40])


def test_interpolation_in_the_header_is_no_crop(mr):
    (encoding,) = read_encodings(mr.header((512, 150, 1, 500, 300, 5), (512, 512, 1, 250, 250, 5)))
    assert (encoding.readout.kept, encoding.phase.kept, encoding.phase.pixel) == (256, 125, 2)


def test_the_complex_image_has_the_scans_phase_in_every_format(run, mr, tmp_path):
    image = mr.head(SIZE, 1)[0] + mr.noise(SIZE)
    for name, read in {"a.npy": np.load, "b.cfl": mr.read_cfl}.items():
        run(mr.fft(image), name, complex=True)
        same(read(tmp_path / name), image)
    run(mr.fft(image), "c.nii", complex=True)
    same(np.asarray(nibabel.load("c.nii").dataobj).T[0, ::-1], image)
    with pytest.raises(UsageError, match="no complex image"):
        run(mr.fft(image), "d.png", complex=True)


def test_own_maps_serve_where_nothing_calibrates(run, mr, tmp_path):
    images = mr.head((40, 36)) + mr.noise((4, 40, 36), 1e-4)
    truth, k = np.linalg.norm(images, axis=0), mr.fft(images) * mr.lines(36, centre=0)
    maps = 7 * mr.head((40, 36)) / truth
    with pytest.raises(UsageError, match="slice 0: the centre"):
        run(k, axes="chw")
    np.save("first.npy", maps)
    scipy.io.savemat("last.mat", {"maps": maps.transpose(1, 2, 0)})
    mr.write_cfl(tmp_path / "two.cfl", np.stack([maps, 0 * maps]).transpose(2, 3, 1, 0)[None])
    keys = {"axes": "chw", "method": "sparse_mri"}
    for name in ("first.npy", "last.mat", "two.cfl"):
        assert mr.psnr(run(k, maps=name, **keys)[0], truth) > 30
    np.save("wrong.npy", maps[:3])
    with pytest.raises(UsageError, match=r"wrong.npy has shape \(3, 40, 36\), and the scan has 1 slices, 4 coils"):
        run(k, maps="wrong.npy", **keys)


@pytest.mark.skipif(not shutil.which("bart"), reason="BART is not installed")
def test_bart_makes_the_input_and_the_maps_and_reads_the_result(run):
    def bart(line):
        return subprocess.check_output(["bart", *line.split()], text=True)

    for line in ("phantom -x32 -s4 -k k", "ecalib k maps", "fft -iu 3 k coils", "rss 8 coils truth"):
        bart(line)
    run("k.cfl", "out.cfl", maps="maps.cfl")
    assert float(bart("nrmse truth out")) < 1e-4
