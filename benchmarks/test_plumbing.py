"""Reading data, writing tables and rerunning a finished suite: see docs/performance.md."""

import subprocess
import sys

import h5py
import nibabel
import numpy as np
import pandas as pd
import PIL.Image
import pydicom
import pytest
import scipy.io
import tifffile
from pydicom.data import get_testdata_file

from bench.data.datasets import open_dataset
from bench.locations import bundled
from bench.reporting.rows import RunFolder

SLICES, PER_VOLUME = 1000, 50


def save_dicom(path, image):
    scan = pydicom.dcmread(get_testdata_file("MR_small.dcm", download=False))
    scan.set_pixel_data(image, "MONOCHROME2", 16)
    scan.save_as(path)


def save_hdf5(path, **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


ONE_SLICE = {
    "dcm": save_dicom,
    "png": lambda path, image: PIL.Image.fromarray(image).save(path, compress_level=1),
    "jpg": lambda path, image: PIL.Image.fromarray((image // 16).astype(np.uint8)).save(path),
    "tif": tifffile.imwrite,
}
VOLUME = {
    "npy": np.save,
    "npz": np.savez,
    "nii.gz": lambda path, volume: nibabel.save(nibabel.Nifti1Image(volume.T, np.eye(4)), path),
    "5.mat": lambda path, volume: scipy.io.savemat(path, {"scan": volume.T}),
    "73.mat": lambda path, volume: save_hdf5(path, scan=volume),
    "h5": lambda path, volume: save_hdf5(path, kspace=np.fft.fft2(volume).astype("c8"), reconstruction_esc=volume),
}


@pytest.mark.parametrize("ending", ONE_SLICE | VOLUME)
def test_reading_1000_slices_of_320x320(benchmark, tmp_path, ending):
    scans = open_dataset("sample")
    image = 4000 * scans.image(scans.samples("test")[0], (320, 320)) + np.random.default_rng(0).uniform(
        0, 40, (320, 320)
    )
    content = image.astype(np.uint16) if ending in ONE_SLICE else np.stack([image.astype(np.uint16)] * PER_VOLUME)
    (ONE_SLICE | VOLUME)[ending](first := tmp_path / f"0.{ending}", content)
    for index in range(1, SLICES * image.size // content.size):
        (tmp_path / f"{index}.{ending}").hardlink_to(first)

    def read():
        dataset = open_dataset(str(tmp_path))
        return sum(dataset.image(sample).shape == (320, 320) for sample in dataset.samples("test"))

    assert benchmark.pedantic(read, rounds=1) == SLICES


def command(*words):
    return subprocess.check_output([sys.executable, "-m", "bench", *map(str, words)], text=True)


@pytest.mark.parametrize("count", [10_000, 100_000, 200_000])
def test_tables(benchmark, tmp_path, count):
    source = RunFolder(bundled("results") / "reference" / "mri_noisy")
    rows = source.rows()
    copies = [rows.assign(sample=rows["sample"] + str(index)) for index in range(count // len(rows) + 1)]
    RunFolder(tmp_path).write(pd.concat(copies, ignore_index=True), source.curves(), source.record())
    assert "Pre-trained" in benchmark.pedantic(command, ("tables", tmp_path), rounds=1)


def test_rerunning_a_finished_suite(benchmark, tmp_path):
    words = ("run", "--suite", "mri_noisy", "--scale", "quick", "--out", tmp_path, "steps=1")
    first = command(*words)
    assert benchmark.pedantic(command, words, rounds=3) == first
