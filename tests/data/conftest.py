import numpy as np
import pydicom
import pytest

from bench.data.datasets import open_dataset


@pytest.fixture(scope="session")
def scans():
    """Six different images of 64x64 with peak 1, from the bundled scans."""
    dataset = open_dataset("sample")
    return [dataset.image(sample, (64, 64)) for sample in dataset.samples("test")]


@pytest.fixture
def at(tmp_path):
    """``at(name)``: a path in the test's folder, whose parent exists."""

    def place(name):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        return tmp_path / name

    return place


@pytest.fixture(scope="session")
def images_of():
    """``images_of(spec, split)``: all the images of a split."""

    def read(spec, split="test"):
        dataset = open_dataset(str(spec))
        return [dataset.image(sample) for sample in dataset.samples(split)]

    return read


@pytest.fixture(scope="session")
def dicom_of():
    """``dicom_of(pixels, modality, **fields)``: a DICOM image of 16 signed bits, which is not yet saved."""

    def build(pixels, modality="MR", **fields):
        scan = pydicom.Dataset()
        scan.file_meta = pydicom.dataset.FileMetaDataset()
        scan.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
        scan.SOPClassUID = getattr(pydicom.uid, f"{modality}ImageStorage")
        scan.update({"Modality": modality, "SeriesInstanceUID": "1.2.3", "PatientID": "X"})
        scan.set_pixel_data(np.asarray(pixels).astype(np.int16), "MONOCHROME2", 16)
        scan.update(fields)
        scan.file_meta.MediaStorageSOPClassUID = scan.SOPClassUID
        scan.preamble = bytes(128)
        return scan

    return build
