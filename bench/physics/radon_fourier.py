"""A projector that stores no matrix: a view's spectrum is a line through the image's spectrum.

The lines are read off an oversampled FFT with a Kaiser-Bessel kernel (Beatty, Nishimura and Pauly 2005), and multiplied
by the spectrum of a pixel's triangular shadow. The result is Joseph's projection less what the detector would alias.
"""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import scipy.fft
import scipy.special
import torch
import torch.nn.functional as F
from torch import Tensor

from bench.physics.geometry import Geometry

OVERSAMPLING, TAPS = 1.5, 6
SHARPNESS = math.pi * math.sqrt((TAPS / OVERSAMPLING * (OVERSAMPLING - 0.5)) ** 2 - 0.8)  # Beatty's equation 5
KERNEL_STEPS = 2**13  # the kernel is tabulated at this many places between grid points
GUARD_CELLS = 8  # between the detector and the next period of the image's shadow


def _taps(frequencies: np.ndarray, grid: int) -> tuple[np.ndarray, np.ndarray]:
    """The grid points around each frequency along one axis, and their weights: both (TAPS, frequencies)."""
    start = grid * frequencies.ravel() - TAPS / 2
    first, taps = np.ceil(start), np.arange(TAPS)[:, None]
    distances = np.linspace(0, 1, KERNEL_STEPS + 1) + taps - TAPS / 2
    kernel = scipy.special.i0(SHARPNESS * np.sqrt(1 - (2 * distances / TAPS) ** 2)) / math.sinh(SHARPNESS)
    points = (np.arange(grid) + taps) % grid
    steps = np.rint((first - start) * KERNEL_STEPS).astype(int)
    return points.take(first.astype(int), 1, mode="wrap"), kernel.take(steps, 1)


def _shading(size: int, grid: int) -> np.ndarray:
    """What interpolating the spectrum with `_taps` multiplies the image by, along one axis."""
    root = np.sqrt(SHARPNESS**2 - (np.pi * TAPS * (np.arange(size) - size // 2) / grid) ** 2)
    return TAPS * np.sinh(root) / root / math.sinh(SHARPNESS)


class _Lines:
    """The views' lines through the spectrum. Its tables grow as views times detectors."""

    def __init__(self, geometry: Geometry, dtype: torch.dtype, device: torch.device) -> None:
        size, centre = geometry.size, geometry.centre
        reach = max(centre, geometry.detectors - centre) + size / math.sqrt(2) + GUARD_CELLS
        self.period = scipy.fft.next_fast_len(max(math.ceil(reach), geometry.detectors), real=True)
        self.grid = scipy.fft.next_fast_len(math.ceil(OVERSAMPLING * size), real=True)
        frequencies = np.fft.rfftfreq(self.period)
        across, down = np.outer(np.cos(geometry.angles), frequencies), np.outer(-np.sin(geometry.angles), frequencies)

        def tensor(array: np.ndarray, kind: torch.dtype = dtype) -> Tensor:
            return torch.from_numpy(array).to(device, kind)

        (rows, row_weights), (columns, column_weights) = _taps(down, self.grid), _taps(across, self.grid)
        self.row_starts, self.columns = tensor(rows * self.grid, torch.int64), tensor(columns, torch.int64)
        self.row_weights, self.column_weights = tensor(row_weights), tensor(column_weights)
        shading = _shading(size, self.grid)
        self.unshading = tensor(1 / np.outer(shading, shading))

        # The FFT's origin is the pixel size // 2 and the first cell; the scan's is the image's middle and the centre.
        origin = size // 2 - (size - 1) / 2
        phase = torch.from_numpy(-2 * np.pi * (frequencies * centre + origin * (across + down)))
        shift = torch.complex(phase.cos(), phase.sin()).to(device, dtype.to_complex())
        self.responses = {
            smooth: shift * tensor(width * frequencies).sinc() ** 2
            for smooth, width in ((True, 1.0), (False, geometry.footprints[:, None]))
        }
        # Every frequency but the lowest and the Nyquist frequency also stands for its negative.
        self.multiplicity = tensor(np.where(2 * np.arange(len(frequencies)) % self.period == 0, 1.0, 2.0))

    def _neighbours(self) -> Iterator[tuple[Tensor, Tensor]]:
        """For each tap, the index into the flattened spectrum and the weight of every point of the lines."""
        for start, row_weight in zip(self.row_starts, self.row_weights, strict=True):
            for column, column_weight in zip(self.columns, self.column_weights, strict=True):
                yield start + column, row_weight * column_weight

    def read(self, spectra: Tensor) -> Tensor:
        """From (B, grid²) to (B, points)."""
        lines = spectra.new_zeros(len(spectra), self.columns.shape[1])
        for index, weight in self._neighbours():
            lines.addcmul_(spectra.gather(1, index.expand_as(lines)), weight)
        return lines

    def spread(self, lines: Tensor) -> Tensor:
        """The adjoint of `read`."""
        spectra = lines.new_zeros(len(lines), self.grid**2)
        for index, weight in self._neighbours():
            spectra.scatter_add_(1, index.expand_as(lines), lines * weight)
        return spectra


_lines = functools.lru_cache(maxsize=4)(_Lines)


@dataclass(frozen=True)
class FourierProjector:
    """A `bench.physics.radon.Projector` whose time and memory grow about as pixels plus rays."""

    name: ClassVar[str] = "fourier"
    capturable: ClassVar[bool] = True
    geometry: Geometry

    def project(self, x: Tensor, smooth: bool = False) -> Tensor:
        lines, size = _lines(self.geometry, x.dtype, x.device), self.geometry.size
        margin = lines.grid - size
        image = F.pad(x * lines.unshading, (0, margin, 0, margin)).roll((-(size // 2),) * 2, (2, 3))
        views = lines.read(torch.fft.fft2(image).flatten(1)).view(len(x), 1, self.geometry.views, -1)
        one_sided = views * lines.responses[smooth] * lines.multiplicity
        return torch.fft.ifft(one_sided, lines.period).real[..., : self.geometry.detectors].contiguous()

    def back_project(self, y: Tensor, smooth: bool = False) -> Tensor:
        lines, size = _lines(self.geometry, y.dtype, y.device), self.geometry.size
        views = torch.fft.rfft(y, lines.period, norm="forward") * lines.responses[smooth].conj() * lines.multiplicity
        spectra = lines.spread(views.flatten(1)).view(len(y), 1, lines.grid, lines.grid)
        image = torch.fft.ifft2(spectra, norm="forward").real.roll((size // 2,) * 2, (2, 3))
        return image[..., :size, :size] * lines.unshading
