"""From raw k-space to a physics: the mask, the coil maps, the phase, the scale and the noise."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from bench import limits
from bench.errors import UsageError
from bench.physics.coils import CoilMRI
from bench.physics.masks import frequency_radius
from bench.physics.mri import centred_fft, centred_ifft
from bench.reconstruction.request import Request
from bench.reconstruction.scan import Slice, naming_slice

SMALLEST_CALIBRATION, LARGEST_CALIBRATION = 6, 24


def arrange(array: np.ndarray, axes: str | None, path: Path) -> np.ndarray:
    """Complex (slices, coils, H, W). ``axes`` has a letter for each axis longer than 1."""
    if axes is None and path.suffix.lower() == ".h5":
        return array.reshape(len(array), -1, *array.shape[-2:])
    if (
        axes is None and path.suffix.lower() == ".cfl"
    ):  # BART: three spatial axes, then coils; 2-D data has one of length 1
        if sum(n > 1 for n in array.shape[:3]) != 2:
            raise UsageError(
                f"{path} holds 3-D k-space {array.shape[:4]}; transform the readout first (bart fft -iu 1)"
            )
        axes = "hw" + "c" * any(n > 1 for n in array.shape[3:4]) + "s" * any(n > 1 for n in array.shape[4:])
    array = array.squeeze()
    axes = axes or "hw"
    if len(axes) != array.ndim or len(set(axes)) < len(axes) or not {"h", "w"} <= set(axes) <= set("schwr"):
        raise UsageError(
            f"{path} has shape {array.shape}: name its axes with s (slices), c (coils), h, w and r (real, imaginary), "
            "such as axes=chw, axes=hwc, axes=shw or axes=schw"
        )
    missing = [axis for axis in "schwr" if axis not in axes]
    order = [*axes, *missing]
    array = array.reshape(array.shape + (1,) * len(missing)).transpose([order.index(axis) for axis in "schwr"])
    if "r" in axes and (parts := np.size(array, -1)) != 2:
        raise UsageError(f"{path}: the axis r has length {parts}, not 2")
    return array[..., 0] + 1j * array[..., 1] if "r" in axes else array[..., 0]


def _centred(k: Tensor) -> Tensor:
    """k-space with most of its energy in the corners is taken as a plain ``fft2`` of the image."""
    power, near = k.abs().square().sum(0), torch.from_numpy(frequency_radius((k.shape[1], k.shape[2])) < 0.1)
    if power[near].sum() >= torch.fft.fftshift(power)[near].sum():
        return k
    return centred_fft(torch.fft.ifft2(k, norm="ortho")) * torch.fft.fftshift(power > 0)


def _window(size: tuple[int, ...], width: int) -> tuple[slice, ...]:
    return tuple(slice(max(0, n // 2 - width // 2), n // 2 - width // 2 + width) for n in size)


def _calibration_width(mask: Tensor) -> int:
    """The side of the largest fully sampled square at the centre."""
    return max((width for width in range(1, min(mask.shape) + 1) if mask[_window(mask.shape, width)].all()), default=0)


def _maps(k: Tensor, width: int) -> Tensor:
    """SigPy's ESPIRiT, turned so that the low-resolution image is real and positive."""
    maps = torch.ones_like(k)
    if len(k) > 1:
        import sigpy.mri

        side = min(width, LARGEST_CALIBRATION)
        espirit = sigpy.mri.app.EspiritCalib(
            k.numpy(), side, kernel_width=min(6, side // 2), crop=0, max_iter=30, show_pbar=False
        )
        maps = torch.from_numpy(espirit.run()).nan_to_num(0)
    taper, hann = torch.zeros(k.shape[1:]), torch.hann_window(width + 2, periodic=False)[1:-1]
    taper[_window(k.shape[1:], width)] = hann[:, None] * hann
    smooth = (maps.conj() * centred_ifft(k * taper)).sum(0)
    return maps * torch.exp(1j * smooth.angle())


def _noise(k: Tensor, mask: Tensor) -> float:
    """From the median magnitude of the outermost fifth of the samples. Signal out there makes this an overestimate."""
    radius = torch.from_numpy(frequency_radius((k.shape[1], k.shape[2])))
    outer = mask & (radius >= radius[mask].quantile(0.8))
    return float(k[:, outer].abs().median() / np.sqrt(2 * np.log(2)))


def _sampled(raw: np.ndarray) -> tuple[Tensor, float, Tensor, int]:
    """One slice's centred k-space, what it was divided by, its mask, and the width of its calibration region."""
    unit = float(abs(raw).max())  # first, since any scale must survive float32
    k = _centred(torch.from_numpy((raw / unit).astype(np.complex64)))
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
    maps = _maps(k, width)
    peak = scale / unit if scale else float((maps.conj() * centred_ifft(k)).sum(0).real.max())
    sigma = (_noise(k, mask) if noise is None else noise / unit) / peak
    return torch.cat([k.real, k.imag])[None] / peak, CoilMRI(mask, maps, sigma), peak * unit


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
        return Slice(y, physics, scale, f"{sampled}, scale {scale:.4g}, noise {physics.sigma * scale:.4g}")
