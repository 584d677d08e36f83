"""The numbers in a file are read as what they stand for, or refused."""

from pathlib import Path

import h5py
import imagecodecs
import nibabel
import numpy as np
import pydicom
import pytest
import tifffile
from pydicom import uid
from pydicom.data import get_testdata_file

from bench import UsageError
from bench.data import jpeg_plugin
from bench.data.formats import read_array

DOWN, ACROSS = np.mgrid[-1:1:64j, -1:1:64j]
RADIUS = np.hypot(DOWN, ACROSS)
UNITS = np.where(np.hypot(ACROSS - 0.2, DOWN) < 0.15, 1000, np.where(RADIUS < 0.7, 0, -1000))  # bone, water and air
AIR, WATER = (32, 3), (32, 20)


def save_nifti(path, image):
    nibabel.save(nibabel.Nifti1Image(image[::-1].T[..., None], np.eye(4)), path)


def group(sequence, **fields):
    inner, outer = pydicom.Dataset(), pydicom.Dataset()
    inner.update(fields)
    setattr(outer, sequence, [inner])
    return outer


def spectrum(image):
    return np.fft.fftshift(np.fft.fft2(np.fft.ifftshift(image)))


@pytest.mark.parametrize("padding", [-1000, -2000, -3024, -32768])
@pytest.mark.parametrize(("name", "save"), [("a.nii.gz", save_nifti), ("a.npy", np.save), ("a.tif", tifffile.imwrite)])
def test_padded_ct_is_read_as_plain_dicom_is(at, images_of, dicom_of, name, save, padding):
    save(at(name), np.where(RADIUS > 1, padding, UNITS).astype(np.int16))
    dicom_of(UNITS, "CT").save_as(at("plain.dcm"))
    (image,), (plain,) = images_of(at(name)), images_of(at("plain.dcm"))
    assert (image[AIR], image[WATER]) == pytest.approx((24 / 2024, 1024 / 2024))
    np.testing.assert_allclose(image[RADIUS <= 1], plain[RADIUS <= 1], atol=1e-6)


@pytest.mark.parametrize("spread", [300, 450, 1000, 5000])
def test_other_signed_values_are_not_clipped_as_ct(at, images_of, spread):
    values = np.random.default_rng(0).normal(0, spread, (64, 64))
    np.save(at("a.npy"), values)
    np.testing.assert_allclose(images_of(at("a.npy"))[0], (values - values.min()) / np.ptp(values), atol=1e-6)


def test_each_frame_has_its_own_rescale(at, images_of, dicom_of):
    rescales = [(1, -1024), (2, -3000)]
    frames = [(UNITS - intercept) / slope for slope, intercept in rescales]
    groups = [group("PixelValueTransformationSequence", RescaleSlope=s, RescaleIntercept=i) for s, i in rescales]
    dicom_of(frames, "CT", PerFrameFunctionalGroupsSequence=groups).save_as(at("a.dcm"))
    np.testing.assert_allclose(images_of(at("a.dcm")), [(UNITS + 1024) / 2024] * 2, atol=1e-6)


@pytest.mark.parametrize("mark", ["P", "PHASE", "R", "I", "component", "private", "_ph", "_part-phase_T1w"])
def test_a_phase_map_is_passed_over_with_a_count(at, images_of, dicom_of, capsys, mark):
    dicom_of(UNITS + 1000, ImageType=["ORIGINAL", "PRIMARY", "M", "ND"]).save_as(at("scans/magnitude.dcm"))
    phase = dicom_of(2048 + 900 * ACROSS)
    if mark == "component":
        phase.ComplexImageComponent = "PHASE"
    elif mark == "private":
        phase.private_block(0x0043, "GEMS_PARM_01", create=True).add_new(0x2F, "SS", 1)
    elif mark.isupper():
        phase.ImageType = ["ORIGINAL", "PRIMARY", mark, "ND"]
    if mark.startswith("_"):
        save_nifti(at(f"scans/a{mark}.nii.gz"), ACROSS)
    else:
        phase.save_as(at("scans/phase.dcm"))
    np.testing.assert_allclose(images_of(at("scans")), [(UNITS + 1000) / 2000], atol=1e-6)
    assert "phase maps, and real or imaginary parts: 1" in capsys.readouterr().err


def test_phase_frames_of_one_file_are_passed_over_with_a_count(at, images_of, dicom_of, capsys):
    groups = [group("MRImageFrameTypeSequence", ComplexImageComponent=part) for part in ("PHASE", "MAGNITUDE")]
    dicom_of([900 * ACROSS, UNITS + 1000], PerFrameFunctionalGroupsSequence=groups).save_as(at("a.dcm"))
    np.testing.assert_allclose(images_of(at("a.dcm")), [(UNITS + 1000) / 2000], atol=1e-6)
    assert "imaginary parts: 1" in capsys.readouterr().err


KSPACE = {
    "centred": spectrum,
    "in the corner": np.fft.fft2,
    "magnitude": lambda image: abs(spectrum(image)),
    "undersampled": lambda image: spectrum(image) * (np.arange(64) % 2 == 0),
    "partial echo": lambda image: spectrum(image)[16:],
    "coils first": lambda image: np.stack([spectrum(image), spectrum(image * (1 + ACROSS))])[None],
    "coils last": lambda image: np.stack([spectrum(image)] * 8, -1),
    "two channels": lambda image: np.stack([spectrum(image).real, spectrum(image).imag]),
}


@pytest.mark.parametrize("form", KSPACE)
def test_kspace_is_refused_as_a_data_set_of_images(at, images_of, scans, form):
    for scan in scans:
        np.save(at("k.npy"), KSPACE[form](scan))
        with pytest.raises(UsageError, match=r"k\.npy looks like k-space.*reconstruct"):
            images_of(at("k.npy"))


def test_complex_scans_and_small_bright_objects_are_images(at, images_of, scans):
    small = [1.0 * (RADIUS < 0.05), np.exp(-((RADIUS / 0.06) ** 2)), (RADIUS < 0.1) + 0.01]
    np.save(at("a.npy"), np.stack([*scans, *small]))
    assert len(images_of(at("a.npy"))) == 9
    for image in [*scans, *small]:
        np.save(at("a.npy"), image * np.exp(9j * ACROSS))
        np.testing.assert_allclose(images_of(at("a.npy"))[0], image / image.max(), atol=1e-6)


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
@pytest.mark.parametrize("name", ["IM0001", "a.dcm"])
def test_dicom_with_no_preamble_is_read(at, images_of, dicom_of, name, syntax):
    scan = dicom_of(UNITS + 1000)
    del scan.file_meta
    scan.preamble = None
    scan.save_as(at(f"scans/{name}"), implicit_vr=syntax.is_implicit_VR, little_endian=True)
    assert b"DICM" not in at(f"scans/{name}").read_bytes()
    np.testing.assert_allclose(images_of(at("scans")), [(UNITS + 1000) / 2000], atol=1e-6)


@pytest.mark.parametrize("syntax", [uid.JPEGLossless, uid.JPEGLosslessSV1])
@pytest.mark.parametrize("bits", [12, 16])
def test_lossless_jpeg_is_decoded_by_imagecodecs(at, dicom_of, monkeypatch, syntax, bits):
    scan = dicom_of([UNITS, UNITS.T], "CT", BitsStored=bits, HighBit=bits - 1)
    words = [np.ascontiguousarray(frame % 2**bits, np.uint16) for frame in (UNITS, UNITS.T)]
    encoded = [imagecodecs.jpeg8_encode(frame, lossless=True, bitspersample=bits) for frame in words]
    scan.PixelData = pydicom.encaps.encapsulate(encoded)
    scan["PixelData"].VR = "OB"
    scan.file_meta.TransferSyntaxUID = syntax
    scan.save_as(at("a.dcm"))
    np.testing.assert_array_equal(read_array(at("a.dcm")), [UNITS + 1024, UNITS.T + 1024])
    monkeypatch.setattr(imagecodecs, "jpeg8_decode", None)
    with pytest.raises(UsageError, match=jpeg_plugin.NAME):
        read_array(at("a.dcm"))


def test_lossless_jpeg_from_another_encoder():
    files = (get_testdata_file(name, download=False) for name in ("SC_rgb_jpeg_gdcm.dcm", "SC_rgb_rle.dcm"))
    np.testing.assert_array_equal(*(read_array(Path(file)) for file in files))


@pytest.mark.parametrize("channels", ["RGB", "RGBA"])
def test_rgb_nifti_becomes_luminance(at, images_of, scans, channels):
    planes = [(255 * scan).astype(np.uint8) for scan in scans[: len(channels)]]
    save_nifti(at("a.nii"), np.rec.fromarrays(planes, names=list(channels)))
    luminance = 0.299 * planes[0] + 0.587 * planes[1] + 0.114 * planes[2]
    np.testing.assert_allclose(images_of(at("a.nii")), [luminance / luminance.max()], atol=1e-6)


@pytest.mark.parametrize(
    ("names", "cause"),
    [(["dataset/xml", "dataset/data"], "ISMRMRD.*bench reconstruct"), (["image"], "named kspace.*it holds: image")],
)
def test_other_hdf5_files_are_told_what_they_lack(at, names, cause):
    with h5py.File(at("a.h5"), "w") as file:
        file.update({name: np.ones((4, 4)) for name in names})
    with pytest.raises(UsageError, match=cause):
        read_array(at("a.h5"))
