"""L1-ESPIRiT by the program BART: ``bart ecalib -m SETS -r 24``, then ``bart pics -S -e -l1 -r WEIGHT -i ITERATIONS``.

Source: Uecker et al., "ESPIRiT", Magn Reson Med 2014. BART gets the samples as measured and finds its own maps; a
single coil has a map of ones. The answer is the magnitude over the sets of maps, as a real image. With
``keep_samples`` it is the root sum of squares of the coils' images with the measured samples put back, which is the
last step of our own pipeline. A centre of under 11 lines gets a smaller kernel than BART's 6x6, as for our maps.

With ``candidates``, it also records the four `WEIGHTS` with one set of maps as steps 1 to 4, and with two as steps 5 to
8. A suite's entry with ``oracle: true`` then reports the best of them for each image.
"""

import functools
import itertools
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

import bench

WEIGHTS = (0.0007, 0.002, 0.006, 0.018)
PLANE = (-2, -1)


def _write(stem: Path, values: np.ndarray) -> None:
    """(coils, H, W), as BART's (1, H, W, coils)."""
    coils, height, width = values.shape
    stem.with_suffix(".hdr").write_text(f"# Dimensions\n1 {height} {width} {coils}\n", encoding="ascii")
    values.astype(np.complex64).swapaxes(1, 2).tofile(stem.with_suffix(".cfl"))


def _read(stem: Path, sets: int, size: tuple[int, ...]) -> np.ndarray:
    """BART's (1, H, W, coils, sets), as (sets, coils, H, W)."""
    return np.fromfile(stem.with_suffix(".cfl"), np.complex64).reshape(sets, -1, *size[::-1]).swapaxes(2, 3)


def _run(folder: Path, line: str) -> None:
    done = subprocess.run(["bart", *line.split()], cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise bench.UsageError(f"bart {line} failed: {done.stderr.strip() or done.returncode}")


def _kernel_side(k: np.ndarray) -> int:
    """BART's 6, or half the side of the fully sampled centre if that is less."""
    row, column = (length // 2 for length in k.shape[1:])
    reaches = [n for n in range(6) if k[:, row - n : row + n + 1, column - n : column + n + 1].any(0).all()]
    return max(reaches, default=0) + 1


def _with_samples(coil_images: np.ndarray, k: np.ndarray) -> np.ndarray:
    """``coil_images``, with the measured samples of ``k`` in place of their own.

    Unless both sides are multiples of 4, BART's image is off by a constant phase, so that is taken out first.
    """
    own = np.fft.fft2(np.fft.ifftshift(coil_images, PLANE), norm="ortho")
    measured = np.fft.ifftshift(k, PLANE)
    turn = np.exp(1j * np.angle(np.vdot(own, measured)))
    return np.fft.fftshift(np.fft.ifft2(np.where(measured.any(0), measured, turn * own), norm="ortho"), PLANE)


def _magnitudes(k: np.ndarray, settings: list[tuple[int, float]], iterations: int, keep_samples: bool) -> np.ndarray:
    """An image for each number of sets and weight, from one slice's k-space (coils, H, W)."""
    coils, size = len(k), k.shape[1:]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _write(folder / "k", k)

        @functools.cache
        def maps(sets: int) -> str:
            if coils == 1:
                _write(folder / "maps1", np.ones(k.shape))
            else:
                _run(folder, f"ecalib -m {sets} -r 24 -k {_kernel_side(k)} k maps{sets}")
            return f"maps{sets}"

        @functools.cache
        def image(sets: int, weight: float) -> np.ndarray:
            _run(folder, f"pics -S -e -l1 -r {weight} -i {iterations} k {maps(sets)} x")
            parts = _read(folder / "x", sets, size)
            if keep_samples:
                parts = _with_samples((_read(folder / maps(sets), sets, size) * parts).sum(0), k)
            return np.linalg.norm(parts.reshape(-1, *size), axis=0)

        return np.stack([image(min(sets, coils), weight) for sets, weight in settings])


@bench.register("bart")
class BART(bench.BatchedMethod):
    label = "BART"
    group = "Classic"
    needs = None
    modalities = ("mri",)
    as_measured = True
    program = "bart"

    weight: PositiveFloat = 0.002
    sets: Literal[1, 2] = 1
    iterations: PositiveInt = 100
    candidates: bool = False
    keep_samples: bool = False

    def solve(self, model: Any, problem: bench.Problem) -> Tensor:
        if self.lacks_program():
            raise bench.UsageError("the program bart is not installed; Debian's package is called bart")
        y, physics = problem.physics.restrict(problem.y), problem.physics
        kspace = torch.complex(*y.chunk(2, 1)).reshape(len(y), -1, *physics.size).cpu().numpy()
        others = list(itertools.product((1, 2), WEIGHTS)) if self.candidates else []
        settings = [(self.sets, self.weight), *others]
        found = np.stack([_magnitudes(k, settings, self.iterations, self.keep_samples) for k in kspace], 1)
        images = y.new_zeros(len(found), len(y), physics.channels, *physics.size)
        images[:, :, 0] = torch.from_numpy(found)
        for step in range(1, len(images)):
            problem.observe(step, images[step].clone)
        return images[0]
