"""From stored parallel-beam sinograms to one physics that all their slices share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.ndimage
import torch
from torch import Tensor

from bench import limits
from bench.data.volume import Layout
from bench.errors import UsageError
from bench.hashing import array_digest, digest
from bench.physics.base import Physics
from bench.physics.ct import CT
from bench.reconstruction.alignment import find_angles, find_centre
from bench.reconstruction.counts import air_offset, are_counts, line_integrals, open_beam
from bench.reconstruction.request import Request
from bench.reconstruction.scan import evenly_spread, naming_slice
from bench.reconstruction.sinogram_files import Stored
from bench.reconstruction.views import extended, noise_deviation, shadow_radius

MOST_PHOTONS = 1e9  # beyond this, float32 cannot hold the counting noise
MOST_FITTED_SLICES = 32  # of a volume; they are in memory together


def _source(key: object, stored: object = None) -> str:
    return "as given" if key is not None else "from the file" if stored is not None else "found"


def _values_digest(array: np.ndarray) -> str:
    """A hash of an array, which copies only one part of it at a time."""
    return digest(array.shape, [array_digest(part) for part in array])


@dataclass(frozen=True)
class SinogramSlice:
    """A `bench.reconstruction.scan.Slice`.

    Its image is multiplied by ``scale``, set to zero where it was not ``seen``, and cut to ``window``.
    """

    y: Tensor
    physics: Physics
    summary: str
    scale: float
    window: slice
    seen: np.ndarray

    def picture(self, image: Tensor) -> np.ndarray:
        return np.where(self.seen, self.scale * image[0, 0].numpy(), 0)[self.window, self.window]

    def beside(self, image: Tensor) -> list[np.ndarray]:
        return [self.picture(self.physics.start(self.y))]


class SinogramScan:
    """A `bench.reconstruction.scan.Scan`. Its slices share the angles, the axis, the scale and the noise level."""

    modality = "ct"
    beside_labels: Sequence[str] = ("FBP",)
    layout = Layout()

    def __init__(self, stored: Stored, request: Request) -> None:
        self._stored, self._request, self._values = stored, request, stored.values
        self._filled = [index for index, sinogram in enumerate(self._values) if sinogram.any()]
        self.findings: list[str] = []
        limits.check(self._values.shape[1], limits.MOST_VIEWS, "views")
        limits.check(self._values.shape[2], 2 * limits.MOST_SIDE, "cells in a view")
        for index in self._filled:
            if not np.isfinite(self._values[index]).all():
                raise UsageError(f"slice {request.first_slice + index}: holds NaN or infinite values")
        self._counts = self._find_kind()
        # A sum of sinograms is a sinogram, with less noise.
        mean = sum(map(self._line_integrals, self._filled), np.zeros(self._values.shape[1:])) / len(self._filled)
        if not mean.max() > 0:
            raise UsageError("the line integrals are nowhere above zero; check counts=, flat= and the values' sign")
        self._degrees, self._centre = self._find_geometry(mean)
        self._reach = max(self._centre, self._values.shape[-1] - 1 - self._centre)  # to the detector's farther end
        self._side, self._window = self._choose_grid()
        self._scale = request.scale or max(map(self._peak, self._filled))
        self._noise, self._noise_text = self._with_noise()

        self.numbers = range(request.first_slice, request.first_slice + len(self._values))
        self.filled = [self.numbers[index] for index in self._filled]
        self.for_fit = evenly_spread(self.filled, MOST_FITTED_SLICES)
        self.content = _values_digest(self._values)
        fields = [field if field is None else array_digest(field) for field in (stored.flat, stored.dark)]
        self.identity = digest(self.content, fields, self._degrees.tolist())

    def _find_kind(self) -> bool:
        """Whether the values are counts."""
        counts, has_fields = self._request.counts, self._stored.flat is not None or self._stored.dark is not None
        if counts is False and (self._request.flat, self._request.dark) != (None, None):
            raise UsageError("flat= and dark= apply to counts, and counts=false was given")
        if counts is None:
            counts = has_fields or are_counts(self._values.mean(0, float))
        beam = "with flats" if self._stored.flat is not None else "with the open beam taken from the detector's edges"
        self.findings.append(f"values: counts, {beam}" if counts else "values: line integrals")
        return counts

    def _above_dark(self, index: int) -> tuple[np.ndarray, np.ndarray | float]:
        """A slice's counts, and those of the open beam."""
        flat, dark = self._stored.flat, 0 if self._stored.dark is None else self._stored.dark[index]
        counts = self._values[index].astype(float) - dark
        return counts, open_beam(counts) if flat is None else flat[index] - dark

    def _line_integrals(self, index: int) -> np.ndarray:
        with naming_slice(self._request.first_slice + index):
            sinogram = line_integrals(*self._above_dark(index)) if self._counts else self._values[index].astype(float)
        return sinogram - air_offset(sinogram)

    def _find_geometry(self, sinogram: np.ndarray) -> tuple[np.ndarray, float]:
        (views, detectors), degrees, centre = sinogram.shape, self._stored.degrees, self._request.centre
        if centre is not None and not 0 <= centre <= detectors - 1:
            raise UsageError(f"centre={centre} is off the detector, whose cells are 0 to {detectors - 1}")
        degrees = find_angles(sinogram, centre) if degrees is None else degrees
        centre = find_centre(sinogram, degrees) if centre is None else centre
        self.findings += [
            f"angles: {views} views from {degrees[0]:.5g} to {degrees[-1]:.5g} degrees, "
            + _source(self._request.angles, self._stored.degrees),
            f"centre: {centre:g} on a detector of {detectors} cells, {_source(self._request.centre)}",
        ]
        return degrees, centre

    def _choose_grid(self) -> tuple[int, slice]:
        """The side of the image that is solved for, and the part of it that is written.

        It holds the whole object even where less is written, since no smaller image can fit the measurements.
        """
        detectors = self._values.shape[2]
        # scikit-image puts the axis on the cell and the pixel n // 2, which at an even n is not the middle.
        like_scikit_image = self._centre == detectors / 2 and detectors % 2 == 0
        seen = detectors if like_scikit_image else math.ceil(2 * self._reach + 1)
        size = self._request.size or seen
        around_axis = size + 1 if like_scikit_image and size % 2 == 0 else size
        radius = max(shadow_radius(*self._extended(index, detectors)) for index in self._filled)
        margin = max(0, math.ceil(radius - 1 - around_axis / 2))
        side = around_axis + 2 * margin
        limits.check(side, limits.MOST_SIDE, "pixels along a side of the image that holds this scan")
        limits.check_scan((side, side), views=len(self._degrees))
        return side, slice(margin, margin + size)

    def _extended(self, index: int, reach: float) -> tuple[np.ndarray, float]:
        return extended(self._line_integrals(index), self._degrees, self._centre, reach)

    def _measurement(self, index: int, scale: float) -> tuple[Tensor, dict[str, Any]]:
        """A slice's ``y`` on a detector that covers the image's diagonal, and `CT`'s arguments for that geometry."""
        sinogram, centre = self._extended(index, self._side / math.sqrt(2))
        geometry = {"size": self._side, "angles": self._degrees, "detectors": sinogram.shape[1], "centre": centre}
        y = torch.from_numpy((sinogram / scale).astype(np.float32))[None, None]
        return y, geometry | {"projector": self._request.projector}

    def _peak(self, index: int) -> float:
        unit = float(abs(self._line_integrals(index)).max()) or 1  # since any scale must survive float32
        y, geometry = self._measurement(index, unit)
        return unit * float(scipy.ndimage.gaussian_filter(CT(**geometry).start(y)[0, 0].numpy(), 1).max())

    def _deviation(self, index: int) -> float:
        """Of a line integral. For counts that is in the open beam, and grows as the root of the attenuation."""
        sinogram, given = self._line_integrals(index), self._request.noise
        if given is None:
            return noise_deviation(sinogram, np.exp(-sinogram / 2) if self._counts else None)
        return given / float(np.median(self._above_dark(index)[1])) if self._counts else given

    def _with_noise(self) -> tuple[dict[str, Any], str]:
        """`CT`'s arguments for the noise, and words for them."""
        deviation = float(np.median([self._deviation(index) for index in self._filled]))
        if not (self._counts and deviation):
            return {"i0": None, "sigma": deviation / self._scale}, f"noise {deviation:.4g}"
        photons = float(np.clip(deviation**-2, 1, MOST_PHOTONS))
        return {"i0": photons, "electronic": 0, "mu": self._scale}, f"noise of {photons:.3g} photons a ray"

    def slice(self, number: int) -> SinogramSlice:
        y, geometry = self._measurement(self.numbers.index(number), self._scale)
        physics, size = CT(**geometry, **self._noise), self._window.stop - self._window.start
        summary = f"{size}x{size}, {physics.projector.name} projector, scale {self._scale:.4g}, {self._noise_text}"
        offsets = np.arange(self._side) - (self._side - 1) / 2
        seen = np.hypot(offsets[:, None], offsets) <= self._reach
        return SinogramSlice(y, physics, summary, self._scale, self._window, seen)

    def together(self, slices: Sequence[SinogramSlice]) -> tuple[Tensor, Physics]:
        return torch.cat([each.y for each in slices]), slices[0].physics
