"""Reading data, writing tables and rerunning a finished suite: see docs/performance.md."""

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
from bench.reporting.rows import RunFolder

QUICK_RUN = ("run", "--suite", "mri_noisy", "--scale", "quick", "steps=1")
TINY_GRID = ("samples=2", "size=[24,20]", "masks=[gaussian]", "methods=[zero_filled,pretrained]", "figures=[]")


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
def test_reading_1000_slices_of_320x320(benchmark, tiny, tmp_path, ending):
    slices, per_volume, size = (10, 5, (32, 32)) if tiny else (1000, 50, (320, 320))
    scans = open_dataset("sample")
    noise = np.random.default_rng(0).uniform(0, 40, size)
    image = (4000 * scans.image(scans.samples("test")[0], size) + noise).astype(np.uint16)
    content = image if ending in ONE_SLICE else np.stack([image] * per_volume)
    (ONE_SLICE | VOLUME)[ending](first := tmp_path / f"0.{ending}", content)
    for index in range(1, slices * image.size // content.size):
        (tmp_path / f"{index}.{ending}").hardlink_to(first)

    def read():
        dataset = open_dataset(str(tmp_path))
        return sum(dataset.image(sample).shape == size for sample in dataset.samples("test"))

    assert benchmark.pedantic(read, rounds=1) == slices


@pytest.mark.parametrize("count", [10_000, 100_000, 200_000])
def test_tables(benchmark, tiny, command, tmp_path, count):
    if tiny:
        count //= 2000
    command(*QUICK_RUN, *TINY_GRID, "--out", tmp_path)
    folder = RunFolder(tmp_path)
    rows = folder.rows()
    copies = [rows.assign(sample=rows["sample"] + str(index)) for index in range(count // len(rows) + 1)]
    folder.write(pd.concat(copies, ignore_index=True), folder.curves(), folder.record())
    assert "Pre-trained" in benchmark.pedantic(command, ("tables", tmp_path), rounds=1)


def test_rerunning_a_finished_suite(benchmark, tiny, rounds, command, tmp_path):
    grid = TINY_GRID if tiny else ()
    words = (*QUICK_RUN, *grid, "--out", tmp_path)
    first = command(*words)
    assert benchmark.pedantic(command, words, rounds=rounds) == first
