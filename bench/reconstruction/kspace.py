"""From a volume of k-space to each slice's problem. What the slices share is decided once, from a few of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from bench.data.spectra import central_crop
from bench.data.volume import Read, Volume
from bench.errors import UsageError
from bench.hashing import array_digest, digest
from bench.physics.base import Physics
from bench.physics.coils import CoilMRI
from bench.physics.echo import centre_echo, echo_offset
from bench.physics.espirit import calibration_region, espirit
from bench.physics.preparation import Preparation, PreparedSlice, prepare
from bench.physics.sense import SENSE
from bench.reconstruction.framing import find_framing
from bench.reconstruction.maps import OwnMaps
from bench.reconstruction.request import Request
from bench.reconstruction.scan import evenly_spread, naming_slice
from bench.reconstruction.survey import Survey

MOST_FITTED_SLICES = 8
RESIDUAL_GAIN = 10

# What a network takes: complex images with any sets of maps, complex images with one set, or real images.
Images = Literal["sets", "complex", "real"]


def _shape_in_words(slices: int, coils: int, rows: int, columns: int) -> str:
    counts = [f"{count} {name}{'' if count == 1 else 's'}" for name, count in (("slice", slices), ("coil", coils))]
    return f"k-space: {', '.join(counts)}, {rows}x{columns} points"


@dataclass(frozen=True)
class KSpaceSlice:
    """A `bench.reconstruction.scan.Slice`. Its pictures are cut to ``size``."""

    y: Tensor
    physics: Physics
    summary: str
    prepared: PreparedSlice
    size: tuple[int, int] | None
    request: Request

    def _as_complex(self, image: Tensor) -> Tensor:
        """The maps hold a real image's phase."""
        return torch.cat([image, 0 * image], 1) if isinstance(self.physics, CoilMRI) else image

    def _cut(self, picture: Tensor) -> np.ndarray:
        return central_crop(picture.numpy(), self.size)

    def picture(self, image: Tensor) -> np.ndarray:
        image = self._as_complex(image)
        shown = image if self.request.keep_samples else torch.linalg.vector_norm(image, dim=1, keepdim=True)
        magnitude = self.prepared.magnitude(shown)
        return self._cut(magnitude * self.prepared.complex_image(image).sgn() if self.request.complex else magnitude)

    def beside(self, image: Tensor) -> list[np.ndarray]:
        residual = RESIDUAL_GAIN * self.prepared.residual(self._as_complex(image))
        return [self._cut(self.prepared.zero_filled()), self._cut(residual)]


class KSpaceScan:
    """A `bench.reconstruction.scan.Scan`. Its slices share the virtual coils, the scale and the noise level."""

    modality = "mri"
    beside_labels: Sequence[str] = ("Zero-filled", f"Data residual, times {RESIDUAL_GAIN}")

    def __init__(self, volume: Volume, request: Request, images: Images) -> None:
        self._volume, self._request, self._images = volume, request, images
        self.numbers, self.layout = range(volume.shape[0])[request.chosen(volume.shape[0])], volume.layout
        self._own_maps = OwnMaps(request.maps, volume) if request.maps else None
        self._calibration = None if request.maps else volume.calibration
        survey = Survey(volume.read, self.numbers)
        calibration = Survey(self._calibration, self.numbers) if self._calibration else survey
        maps_digests = self._maps_digests(survey.filled)
        self.filled = [number for number in survey.filled if maps_digests[number] is not None]
        if not self.filled:
            raise UsageError(f"{'maps=' if survey.filled else 'the k-space'} holds only zeros")
        self.for_fit = evenly_spread(survey.with_anatomy(self.filled), MOST_FITTED_SLICES)

        stored = [volume.read(number) for number in self.for_fit]
        height = self._height(survey.has_whole_readouts and calibration.has_whole_readouts)
        self._framing = replace(find_framing(stored, request), height=height)
        if not self._own_maps or images == "real":
            self._check_centres(self._calibration or volume.read, calibration.one_for_each_mask())
        self._preparation = self._prepare([torch.from_numpy(self._framing(k)) for k in stored])

        self.findings = [_shape_in_words(*volume.shape), *volume.findings]
        self.findings += [*self._framing.findings, *self._preparation.findings]
        if survey.is_full and request.keep_samples:
            self.findings.append("the scan is fully sampled, so no method changes it; keep_samples=false denoises it")
        self.content = survey.content
        noise = None if volume.noise_samples is None else array_digest(volume.noise_samples)
        self.identity = digest(self.content, calibration.content, maps_digests, noise, volume.kept, self.findings)

    def _maps_digests(self, numbers: list[int]) -> dict[int, str | None]:
        """A hash of the user's maps for each slice. None where they are all zero, as they are outside a body."""
        if not self._own_maps:
            return dict.fromkeys(numbers, "")
        digests: dict[int, str | None] = {}
        for number in numbers:
            maps = self._own_maps.read(number, self._own_maps.height)
            if not np.isfinite(maps).all():
                raise UsageError(f"slice {number}: its maps hold NaN or infinite values")
            digests[number] = array_digest(maps) if maps.any() else None
        return digests

    def _height(self, has_whole_readouts: bool) -> int | None:
        """The rows that are solved for, if the readout's oversampling can be removed before the work."""
        kept, rows = self._volume.kept, self._volume.shape[2]
        if kept and kept[0] < rows and has_whole_readouts:
            return kept[0]
        if self._own_maps and self._own_maps.height < rows:
            raise UsageError(f"the readouts are undersampled, so maps= must have all of their {rows} rows")
        return None

    def _framed(self, read: Read, number: int) -> Tensor:
        return torch.from_numpy(self._framing(read(number)))

    def _check_centres(self, read: Read, numbers: list[int]) -> None:
        """Each of these slices must be fully sampled about the echo of the first."""
        first = self._framed(read, numbers[0])
        echo = echo_offset([first / first.abs().max()])
        for number in numbers:
            with naming_slice(number):
                calibration_region(centre_echo((self._framed(read, number) != 0).any(0), echo))

    def _prepare(self, slices: list[Tensor]) -> Preparation:
        request, samples = self._request, self._volume.noise_samples
        sets: int | None = request.sets or (None if self._images == "sets" else 1)
        if self._own_maps:
            sets = min(sets or 2, self._own_maps.sets)
        elif self._calibration:
            scans = [self._framed(self._calibration, number) for number in self.for_fit]
            sets = sets or prepare(scans).sets
        if sets == 2 and self._images == "real":
            raise UsageError("sets=2 needs a network for complex images, and this one takes real images")
        return prepare(
            slices,
            noise=request.noise,
            noise_samples=None if samples is None else torch.from_numpy(samples),
            scale=request.scale,
            sets=sets,
            coils=request.coils,
            own_maps=bool(self._own_maps or self._calibration),
        )

    def _maps(self, number: int) -> Tensor | None:
        """The user's, or those of a separate calibration scan. None if the slice is its own calibration."""
        _, height, _ = self._preparation.shape
        if self._own_maps:
            return torch.from_numpy(self._own_maps.read(number, height)[: self._preparation.sets])
        if not self._calibration:
            return None
        k = self._framed(self._calibration, number)
        k = centre_echo(k, echo_offset([k / k.abs().max()]))
        return espirit(k, (k != 0).any(0), self._preparation.sets)

    def slice(self, number: int) -> KSpaceSlice:
        with naming_slice(number):
            prepared = self._preparation.of_slice(self._framed(self._volume.read, number), self._maps(number))
        y, physics = self._problem([prepared])
        summary = f"{prepared.physics.mask.mean():.1%} sampled"
        return KSpaceSlice(y, physics, summary, prepared, self._volume.kept, self._request)

    def together(self, slices: Sequence[KSpaceSlice]) -> tuple[Tensor, Physics]:
        return self._problem([each.prepared for each in slices])

    def _problem(self, slices: list[PreparedSlice]) -> tuple[Tensor, Physics]:
        """The measurements, and one physics with each slice's own mask and maps."""
        y = torch.cat([each.y for each in slices])
        masks = torch.cat([each.physics.mask[:, 0] for each in slices])
        maps = torch.cat([each.physics.coil_maps for each in slices])
        if self._images == "real":
            return y.flatten(1, 2), CoilMRI(masks, maps, self._preparation.sigma)
        return y, SENSE(masks, maps, self._preparation.sigma)
