"""One image, saved as users save it, reads back the same."""

import os
import shutil
from pathlib import Path

import h5py
import nibabel
import numpy as np
import PIL.Image
import pydicom
import pytest
import scipy.io
import tifffile
from pydicom.data import get_testdata_file

from bench import UsageError
from bench.data import formats
from bench.data.datasets import open_dataset

IMAGE = np.add.outer(np.arange(33) * 5, np.arange(21) * 4).astype(np.uint8)  # odd, and like none of its flips
COLOUR = np.stack([IMAGE] * 3, -1)


def picture(array, mode=None, **options):
    return lambda path: (PIL.Image.fromarray(array).convert(mode) if mode else PIL.Image.fromarray(array)).save(
        path, **options
    )


def turned(path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(np.rot90(IMAGE)).save(path, quality=100, exif=exif)


def matlab73(path, array):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["image"] = np.rec.fromarrays([array.real.T, array.imag.T], names="real,imag")


def dicom(path, pixels=IMAGE, compress=None, photometric="MONOCHROME2", **fields):
    scan = pydicom.dcmread(get_testdata_file("MR_small.dcm", download=False))
    scan.set_pixel_data(pixels.astype(np.uint8), photometric, 8)
    scan.update(fields)
    if compress:
        scan.compress(compress)
    scan.save_as(path)


def nifti(path, volume=IMAGE[::-1].T[..., None], turn=((0, 1), (1, 1), (2, 1))):
    nibabel.save(nibabel.Nifti1Image(volume, np.eye(4)).as_reoriented(np.array(turn)), path)


SAVED = {
    "8.png": picture(IMAGE),
    "16.PNG": picture(IMAGE.astype(np.uint16) * 200),
    "colour.png": picture(COLOUR, "RGBA"),
    "alpha.png": picture(IMAGE, "LA"),
    "palette.png": picture(IMAGE, "P"),
    "turned.JPG": turned,
    "lzw.tif": picture(IMAGE.astype(np.uint16) * 200, compression="tiff_lzw"),
    "palette.tif": picture(IMAGE, "P"),
    "colour.TIFF": picture(COLOUR),
    "planar.tif": lambda p: tifffile.imwrite(p, COLOUR.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"),
    "white.tif": lambda p: tifffile.imwrite(p, 255 - IMAGE, photometric="miniswhite"),
    "tiny.npy": lambda p: np.save(p, IMAGE * 1e-60),
    "negative.npy": lambda p: np.save(p, IMAGE - 1000.0),
    "colour.npy": lambda p: np.save(p, COLOUR),
    "complex.npz": lambda p: np.savez_compressed(p, image=IMAGE * np.exp(1j * IMAGE), voxel=[1, 1]),
    "five.MAT": lambda p: scipy.io.savemat(p, {"a": IMAGE * 1e-6j, "note": "text"}, appendmat=False),
    "seven.mat": lambda p: matlab73(p, IMAGE * (3 + 4j)),
    "plain.nii": nifti,
    "turned.NII.GZ": lambda p: nifti(p, turn=((1, -1), (2, 1), (0, -1))),
    "IM0001": dicom,
    "rle.DCM": lambda p: dicom(p, compress=pydicom.uid.RLELossless),
    "inverted.dcm": lambda p: dicom(p, 255 - IMAGE, photometric="MONOCHROME1"),
    "colour.dcm": lambda p: dicom(p, COLOUR, photometric="RGB"),
    "frames.dcm": lambda p: dicom(p, np.stack([0 * IMAGE, IMAGE])),
}


def read(spec, split="test"):
    dataset = open_dataset(str(spec))
    return [dataset.image(sample) for sample in dataset.samples(split)]


@pytest.mark.parametrize("name", SAVED)
def test_every_format_gives_the_same_image(tmp_path, name):
    (folder := tmp_path / "données 1").mkdir()
    SAVED[name](folder / name)
    for spec in (folder, folder / name):
        np.testing.assert_allclose(read(spec), [IMAGE / IMAGE.max()], atol=0.01 if "JPG" in name else 1e-5)


@pytest.mark.parametrize("name", SAVED)
def test_truncated_and_oversized_files_are_refused_by_name(tmp_path, monkeypatch, name):
    SAVED[name](path := tmp_path / name)
    with monkeypatch.context() as patch, pytest.raises(UsageError, match=f"{name}.*more than 100 values"):  # noqa: PT012
        patch.setattr(formats, "MOST_VALUES", 100)
        read(path)
    path.write_bytes(path.read_bytes()[: int(0.6 * path.stat().st_size)])
    with pytest.raises(UsageError, match=name):
        read(path)


@pytest.mark.parametrize(
    "name", ["MR_small_jp2klossless.dcm", "MR_small_jpeg_ls_lossless.dcm", "MR_small_bigendian.dcm"]
)
def test_compressed_dicom(name):
    np.testing.assert_array_equal(*(read(get_testdata_file(n, download=False)) for n in (name, "MR_small.dcm")))


def test_a_choice_is_asked_for_and_taken(tmp_path):
    scipy.io.savemat(tmp_path / "two.mat", {"scan": IMAGE, "mask": IMAGE > 9})
    nifti(tmp_path / "four.nii", np.stack([IMAGE.T, IMAGE[::-1].T], -1)[:, :, None])
    for name, choices, key in (("two.mat", "scan, mask", "scan"), ("four.nii", "0 to 1", 1)):
        with pytest.raises(UsageError, match=choices):
            read(tmp_path / name)
        np.testing.assert_allclose(read(f"{tmp_path / name}::{key}"), [IMAGE / IMAGE.max()], atol=1e-6)


def test_a_series_is_put_in_order_and_no_patient_field_gets_out(tmp_path, tiny):
    (folder := tmp_path / "export" / "DOE_JANE").mkdir(parents=True)
    secrets = {"PatientName": "DOE^JANE", "PatientID": "MRN7741", "PatientBirthDate": "19611224"}
    for name, depth in zip("abc", (2, 0, 1), strict=True):
        dicom(folder / name, np.roll(IMAGE, depth, 0), ImagePositionPatient=[0, 0, depth], InstanceNumber=1, **secrets)
    shutil.copy(get_testdata_file("DICOMDIR", download=False), folder)
    assert [image[:, 0].argmin() for image in read(folder.parent)] == [0, 1, 2]
    rows = tiny(datasets=folder.parent, samples=None, methods="zero_filled", figures=["panel"])
    assert (len(rows), rows.subject.nunique()) == (3, 1)
    for file in filter(Path.is_file, (tmp_path / "run").rglob("*")):
        assert not any(
            secret in file.read_bytes() + file.name.encode() for secret in (b"JANE", b"MRN7741", b"19611224")
        )


def test_folders_named_after_splits_may_not_share_a_patient(tmp_path):
    for split, patient in (("train", "1"), ("validation", "2"), ("test", "1")):
        (tmp_path / split).mkdir()
        dicom(tmp_path / split / "scan.dcm", PatientID=patient, SeriesInstanceUID=pydicom.uid.generate_uid())
    for split in ("train", "validation", "test"):
        with pytest.raises(UsageError, match="both train/ and test/"):
            read(tmp_path, split)


@pytest.mark.data
@pytest.mark.parametrize(
    ("path", "shape"),
    [
        ("format-dicom-series", (4, 384, 274)),
        ("format-mat5-complex", (1, 270, 256)),
        ("format-mat73/data", (1, 256, 256)),
    ],
)
def test_real_files(path, shape):
    images = np.stack(read(Path(os.environ["BENCH_DATA"], path)))
    assert images.shape == shape
    assert images.max() == 1
    assert 0.03 < images.mean() < 0.5
