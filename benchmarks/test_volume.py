"""A clinical volume by `bench reconstruct` and by BART: wall time on all cores, peak memory and PSNR.

Run with ``-s`` to see the last two. The volume has fastMRI's layout, and is simulated from the bundled head scan.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import pytest
import scipy.ndimage

import bench
from bench.cores import available_cores
from bench.data.datasets import open_dataset
from bench.data.formats import map_bart
from bench.data.simulated import NOISE, birdcage
from bench.data.spectra import central_crop, root_sum_of_squares, transform
from bench.data.volume import Layout
from bench.reconstruction.output import write_bart_header, write_images

SPACE = "<{0}><matrixSize><x>{1}</x><y>{2}</y><z>1</z></matrixSize></{0}>"
BART_WEIGHTS = (0.0007, 0.002, 0.006, 0.018)
BART_STEPS = """set -e
bart fft -iu 1 k$1 rows$1; bart resize -c 0 {side} rows$1 kept$1; bart fft -u 1 kept$1 cropped$1
bart cc -p{coils} cropped$1 virtual$1; bart ecalib -m1 virtual$1 maps$1
bart pics -S -e -l1 -r{weight} -i100 virtual$1 maps$1 image$1
rm rows$1.* kept$1.* cropped$1.* virtual$1.* maps$1.*
"""
# A child's peak memory starts at its parent's, so a small process stands between this one and the timed one.
WITH_PEAK_MEMORY = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Scan(NamedTuple):
    folder: Path
    coils: int
    truth: np.ndarray  # (slices, side, side): the root sum of squares of the full scan
    zero_filled: np.ndarray


def coil_images(head, number, slices, coils, width):
    """One slice: the head turned and shrunk by its own amount, with a smooth phase, behind a ring of coils."""
    side = len(head)
    angle, shrink = np.pi * number / slices, 1 + 0.6 * (2 * number / slices - 1) ** 2
    turn = shrink * np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    offset = side / 2 - turn @ [side / 2, width / 2]
    image = scipy.ndimage.affine_transform(head, turn, offset, (side, width)).clip(0)
    down, across = np.linspace(-1, 1, side)[:, None], np.linspace(-1, 1, width)
    return birdcage(coils, image.shape) * image * np.exp(1j * (1.5 * across + down**2))


@pytest.fixture(scope="module")
def scan(request, tmp_path_factory):
    """``scan.h5``, with the readout oversampled twice and a quarter of the lines; and each slice in BART's format."""
    slices, coils, side, width = (2, 4, 48, 112) if request.config.getoption("--tiny") else (35, 15, 320, 368)
    folder, samples, rng = tmp_path_factory.mktemp("volume"), open_dataset("sample"), np.random.default_rng(0)
    head = samples.image(next(each for each in samples.samples("test") if "s1045" in each.path.name), (side, side))
    mask = bench.make_mask("equispaced", (2 * side, width), 0.25).numpy()
    truth, zero_filled = [], []
    with h5py.File(folder / "scan.h5", "w") as file:
        spaces = SPACE.format("encodedSpace", 2 * side, width) + SPACE.format("reconSpace", side, side)
        file["ismrmrd_header"] = f"<ismrmrdHeader><encoding>{spaces}</encoding></ismrmrdHeader>"
        stored = file.create_dataset("kspace", (slices, coils, 2 * side, width), np.complex64)
        for number in range(slices):
            images = np.pad(coil_images(head, number, slices, coils, width), [(0, 0), (side // 2,) * 2, (0, 0)])
            full = transform(images.astype(np.complex64))
            full += NOISE * rng.standard_normal((*full.shape, 2), np.float32).view(np.complex64)[..., 0]
            stored[number] = measured = full * mask
            truth.append(central_crop(root_sum_of_squares(full), (side, side)))
            zero_filled.append(central_crop(root_sum_of_squares(measured), (side, side)))
            coils_fourth = Layout(bart_dimensions=(3, 0, 1))
            write_images(folder / f"k{number}.cfl", measured, coils_fourth)
            write_bart_header(folder / f"k{number}.hdr", measured.shape, coils_fourth)
    return Scan(folder, coils, np.stack(truth), np.stack(zero_filled))


def psnr(images, truth):
    """Inside the body, with the volume's peak."""
    bright = scipy.ndimage.gaussian_filter(truth, (0, 2, 2)) > 0.12 * np.percentile(truth, 99)
    body = np.stack([scipy.ndimage.binary_fill_holes(each) for each in bright])
    return float(10 * np.log10(truth.max() ** 2 / np.mean((images - truth)[body] ** 2)))


def peak_gigabytes(words, threads):
    """Run a command, and give the peak memory of its largest process."""
    command = [sys.executable, "-c", WITH_PEAK_MEMORY, *map(str, words)]
    return int(subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": str(threads)})) * 1024 / 1e9


def report(benchmark, scan, images, gigabytes):
    ours, start = psnr(images, scan.truth), psnr(scan.zero_filled, scan.truth)
    benchmark.extra_info.update(psnr=ours, gigabytes=gigabytes, cores=available_cores())
    print(f"\n{benchmark.name}: {ours:.2f} dB (zero-filled {start:.2f}), {gigabytes:.2f} GB, {available_cores()} cores")
    assert ours > start


@pytest.mark.parametrize("method", ["pretrained", "auto"])
def test_reconstruct(benchmark, scan, command, tiny, method):
    """The whole command, with its imports, reading and writing."""
    out = scan.folder / f"{method}.npy"
    words = ["reconstruct", scan.folder / "scan.h5", "--out", out, f"method={method}", "device=cpu"]

    def work():
        if not tiny:
            return peak_gigabytes([sys.executable, "-m", "bench", *words], available_cores())
        command(*words, "steps=1")
        return float("nan")

    gigabytes = benchmark.pedantic(work, rounds=1)
    report(benchmark, scan, np.load(out), gigabytes)


@pytest.mark.skipif(not shutil.which("bart"), reason="BART is not installed")
def test_bart(benchmark, scan, tiny):
    """A slice on each core. Converting the file is not timed, nor is choosing the weight by the middle slice's truth."""
    side = scan.truth.shape[1]

    def work(numbers, weight):
        (scan.folder / "steps.sh").write_text(BART_STEPS.format(side=side, coils=min(8, scan.coils), weight=weight))
        line = f'cd "$0" && echo {" ".join(map(str, numbers))} | xargs -n1 -P{available_cores()} sh steps.sh'
        return peak_gigabytes(["sh", "-c", line, scan.folder], threads=1)

    def images(numbers):
        return central_crop(
            np.stack([abs(map_bart(scan.folder / f"image{n}.cfl")).squeeze() for n in numbers]), (side, side)
        )

    def score(weight):
        middle = [len(scan.truth) // 2]
        work(middle, weight)
        return psnr(images(middle), scan.truth[middle])

    numbers, weight = range(len(scan.truth)), BART_WEIGHTS[1] if tiny else max(BART_WEIGHTS, key=score)
    gigabytes = benchmark.pedantic(work, (numbers, weight), rounds=1)
    report(benchmark, scan, images(numbers), gigabytes)
