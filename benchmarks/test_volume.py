"""A clinical volume by `bench reconstruct` and by BART: wall time on all cores, peak memory and PSNR.

Run with ``-s`` to see them side by side, on an idle machine. The volume has fastMRI's layout, and is simulated from the
bundled head scan. Its PSNR only shows that both programs did the work: ours puts the measured samples back, whose noise
the reference shares. The suite ``raw`` compares quality.
"""

import os
import shutil
import subprocess
import sys
import time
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
BART_PREPARES = """set -e
bart fft -iu 1 k$1 rows$1; bart resize -c 0 {side} rows$1 kept$1; bart fft -u 1 kept$1 cropped$1
bart cc -p{coils} cropped$1 virtual$1
rm rows$1.* kept$1.* cropped$1.*
"""
BART_SOLVES = """set -e
bart ecalib -m1 virtual$1 maps$1
bart pics -S -e -l1 -r{weight} -i100 virtual$1 maps$1 image$1
rm maps$1.*
"""
MOST_GIGABYTES = 4
# A child's peak memory starts at its parent's, so a small process stands between this one and the timed one.
WITH_PEAK_MEMORY = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""

pytestmark = pytest.mark.skipif(not shutil.which("bart"), reason="BART is not installed")


class Cost(NamedTuple):
    seconds: float  # on the clock
    gigabytes: float  # the peak of the largest process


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


def cost_of(words, threads):
    command, began = [sys.executable, "-c", WITH_PEAK_MEMORY, *map(str, words)], time.perf_counter()
    kibibytes = int(subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": str(threads)}))
    return Cost(time.perf_counter() - began, kibibytes * 1024 / 1e9)


def report(name, cost, scan, images):
    """Print one line, and check that the images are better than zero-filling."""
    ours, start = psnr(images, scan.truth), psnr(scan.zero_filled, scan.truth)
    spent = f"{cost.seconds:.1f} s on {available_cores()} cores, {cost.gigabytes:.2f} GB"
    print(f"\n{name}: {spent}, {ours:.2f} dB (zero-filled {start:.2f})")
    assert ours > start


@pytest.fixture(scope="module")
def bart_seconds(scan, request):
    """The time that each of our methods may take: all of BART's if adapted, and if frozen that of ecalib and pics.

    BART has a slice on each core. Converting the file is not timed, nor is choosing the weight by the middle slice.
    """
    slices, side, _ = scan.truth.shape

    def run(script, numbers):
        (scan.folder / "steps.sh").write_text(script)
        line = f'cd "$0" && echo {" ".join(map(str, numbers))} | xargs -n1 -P{available_cores()} sh steps.sh'
        return cost_of(["sh", "-c", line, scan.folder], threads=1)

    def images(numbers):
        whole = [abs(map_bart(scan.folder / f"image{number}.cfl")).squeeze() for number in numbers]
        return central_crop(np.stack(whole), (side, side))

    def score(weight):
        middle = [slices // 2]
        run(BART_SOLVES.format(weight=weight), middle)
        return psnr(images(middle), scan.truth[middle])

    preparing = run(BART_PREPARES.format(side=side, coils=min(8, scan.coils)), range(slices))
    weight = BART_WEIGHTS[1] if request.config.getoption("--tiny") else max(BART_WEIGHTS, key=score)
    solving = run(BART_SOLVES.format(weight=weight), range(slices))
    both = Cost(preparing.seconds + solving.seconds, max(preparing.gigabytes, solving.gigabytes))
    report("BART's crop, cc, ecalib and pics", both, scan, images(range(slices)))
    print(f"of which ecalib and pics: {solving.seconds:.1f} s")
    return {"pretrained": solving.seconds, "auto": both.seconds}


@pytest.mark.parametrize("method", ["pretrained", "auto"])
def test_reconstruct_takes_no_longer_than_bart(benchmark, scan, bart_seconds, command, tiny, method):
    """The whole command, with its imports, reading and writing."""
    out = scan.folder / f"{method}.npy"
    words = ["reconstruct", scan.folder / "scan.h5", "--out", out, f"method={method}", "device=cpu"]

    def work():
        if not tiny:
            return cost_of([sys.executable, "-m", "bench", *words], available_cores())
        command(*words, "steps=1")
        return Cost(float("nan"), float("nan"))

    cost = benchmark.pedantic(work, rounds=1)
    benchmark.extra_info.update(gigabytes=cost.gigabytes, bart_seconds=bart_seconds[method], cores=available_cores())
    report(method, cost, scan, np.load(out))
    if not tiny:
        assert cost.gigabytes < MOST_GIGABYTES
        assert cost.seconds <= bart_seconds[method]
