"""From raw k-space to a physics: the mask, the coil maps, the phase, the scale and the noise."""

import numpy as np
import torch
from torch import Tensor

from bench import limits
from bench.data.spectra import centred
from bench.errors import UsageError
from bench.models.backbones import names_code
from bench.physics.coils import CoilMRI
from bench.physics.espirit import espirit, low_resolution
from bench.physics.fourier import as_channels, centred_ifft
from bench.physics.raw import noise_level
from bench.physics.sense import SENSE
from bench.reconstruction.request import Request
from bench.reconstruction.scan import Slice, naming_slice

SMALLEST_CALIBRATION = 6


def _window(size: tuple[int, ...], width: int) -> tuple[slice, ...]:
    return tuple(slice(max(0, n // 2 - width // 2), n // 2 - width // 2 + width) for n in size)


def _calibration_width(mask: Tensor) -> int:
    """The side of the largest fully sampled square at the centre."""
    return max((width for width in range(1, min(mask.shape) + 1) if mask[_window(mask.shape, width)].all()), default=0)


def _maps(k: Tensor, mask: Tensor, width: int) -> Tensor:
    """ESPIRiT's maps, turned so that the image of the whole fully sampled centre is real and positive."""
    maps = espirit(k, mask, crop=0)[0]
    smooth = (maps.conj() * low_resolution(k, *_window(k.shape[1:], width))).sum(0)
    return maps * torch.exp(1j * smooth.angle())


def _sampled(raw: np.ndarray) -> tuple[Tensor, float, Tensor, int]:
    """One slice's centred k-space, what it was divided by, its mask, and the width of its calibration region."""
    unit = float(abs(raw).max())  # first, since any scale must survive float32
    k = torch.from_numpy(centred(raw / unit).astype(np.complex64))
    mask = (k != 0).any(0)
    if (width := _calibration_width(mask)) < SMALLEST_CALIBRATION:
        raise UsageError(
            f"the centre of k-space is fully sampled over {width}x{width} points, and coil maps and phase need "
            f"{SMALLEST_CALIBRATION}x{SMALLEST_CALIBRATION}; unsampled points must be zero"
        )
    return k, unit, mask, width


def kspace_problem(raw: np.ndarray, noise: float | None, scale: float | None) -> tuple[Tensor, CoilMRI, float]:
    """For one slice, (coils, H, W): the measurement at peak 1, its physics, and the scale that it was divided by."""
    k, unit, mask, width = _sampled(raw)
    maps = _maps(k, mask, width)
    peak = scale / unit if scale else float((maps.conj() * centred_ifft(k)).sum(0).real.max())
    sigma = (noise_level(k, mask) if noise is None else noise / unit) / peak
    return as_channels(k[None]) / peak, CoilMRI(mask, maps, sigma), peak * unit


class KSpaceScan:
    """A `bench.reconstruction.scan.Scan` of complex (slices, coils, H, W)."""

    start_label = "Zero-filled"

    def __init__(self, values: np.ndarray, request: Request) -> None:
        self.values, self._request = values, request
        self.findings: list[str] = []
        limits.check(values.shape[1], limits.MOST_COILS, "coils")
        self.filled = [index for index, raw in enumerate(values) if raw.any()]
        for index in self.filled:
            with naming_slice(request.first_slice + index):
                _sampled(values[index])

    def slice(self, index: int) -> Slice:
        y, physics, scale = kspace_problem(self.values[index], self._request.noise, self._request.scale)
        sampled = f"{len(self.values[index])} coils, {physics.mask.mean():.1%} sampled"
        summary = f"{sampled}, scale {scale:.4g}, noise {physics.sigma * scale:.4g}"
        if names_code(self._request.backbone or ""):  # the user's own network gets complex images
            return Slice(y.unflatten(1, (2, -1)), SENSE(physics.mask, physics.coil_maps, physics.sigma), scale, summary)
        return Slice(y, physics, scale, summary)
