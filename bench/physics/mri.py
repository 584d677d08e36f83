"""Single-coil MRI of real images."""

from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import torch
from torch import Tensor

from bench.errors import UsageError, unknown
from bench.physics.base import NOISELESS_DEVIATION, Physics
from bench.physics.linear import apply_linear
from bench.physics.masks import CENTRE_RADIUS, sampling_mask
from bench.streams import Streams

PLANE = (-2, -1)


def make_mask(kind: str | Path, size: tuple[int, int], ratio: float = 0.25, seed: int = 0) -> Tensor:
    """An (H, W) mask of zeros and ones with the centre of k-space in the middle.

    ``kind`` is ``gaussian``, ``radial``, ``poisson``, ``uniform`` or the path of a file, which fixes the ratio itself.
    """
    return torch.from_numpy(sampling_mask(kind, size, ratio, seed)).float()


def centred_fft(x: Tensor) -> Tensor:
    """The orthonormal 2-D FFT with both origins at index ``n // 2``: ifftshift, FFT, fftshift."""
    return torch.fft.fftshift(torch.fft.fft2(torch.fft.ifftshift(x, PLANE), norm="ortho"), PLANE)


def centred_ifft(k: Tensor) -> Tensor:
    """The inverse of `centred_fft`."""
    return torch.fft.fftshift(torch.fft.ifft2(torch.fft.ifftshift(k, PLANE), norm="ortho"), PLANE)


def mirror(k: Tensor) -> Tensor:
    """Reflect centred k-space through its origin. At even sizes this is not a plain flip."""
    return k.flip(PLANE).roll([1 - n % 2 for n in k.shape[-2:]], PLANE)


def _filter(x: Tensor, response: Tensor) -> Tensor:
    """Multiply the spectrum of real images by a point-symmetric ``response`` in the layout of ``rfft2``."""

    def run(v: Tensor) -> Tensor:
        return torch.fft.irfft2(torch.fft.rfft2(v) * response, s=v.shape[-2:])

    return apply_linear(x, run, run)


class MRI(Physics):
    """``y = mask * F x + noise``, with ``F`` the centred orthonormal FFT and ``x`` real.

    ``y`` is (B, 2, H, W): the real and imaginary parts, zero where nothing was sampled.

    Args:
        mask: zeros and ones with the centre of k-space in the middle; (H, W), or (B, H, W) for one mask an image.
        sigma: the deviation of the noise, in the image's units.
        noise_model: ``complex`` adds ``sigma`` to each component in k-space; ``real`` adds it to the image.
    """

    modality = "mri"
    mask: Tensor
    _response: Tensor

    def __init__(
        self, mask: Tensor | np.ndarray, sigma: float = 0.0, noise_model: Literal["complex", "real"] = "complex"
    ) -> None:
        mask = torch.as_tensor(mask).float()
        if mask.ndim < 2 or ((mask != 0) & (mask != 1)).any():
            raise UsageError(f"a mask is (H, W) or (B, H, W) and holds only 0 and 1; got shape {tuple(mask.shape)}")
        if not 0 <= sigma < float("inf"):
            raise UsageError(f"sigma={sigma}: the noise level must be zero or positive")
        if noise_model not in ("complex", "real"):
            raise unknown("noise model", noise_model, ("complex", "real"))
        height, width = mask.shape[-2:]
        super().__init__((height, width))
        self.sigma, self.noise_kind = sigma, noise_model
        mask = mask.reshape(-1, 1, height, width)
        self.register_buffer("mask", mask)
        # A real image's k-space point and its mirror carry the same information.
        symmetric = torch.fft.ifftshift((mask + mirror(mask)) / 2, PLANE)
        self.register_buffer("_response", symmetric[..., : width // 2 + 1].contiguous())

    @property
    def noiseless(self) -> bool:  # type: ignore[override]
        return self.sigma == 0

    def A(self, x: Tensor, **kwargs: Any) -> Tensor:
        k = centred_fft(x)
        return torch.cat([k.real, k.imag], 1) * self.mask

    def A_adjoint(self, y: Tensor, **kwargs: Any) -> Tensor:
        return centred_ifft(torch.complex(*(y * self.mask).chunk(2, 1))).real.contiguous()

    def weigh(self, y: Tensor) -> Tensor:
        """Whatever ``y`` holds outside the mask does not count."""
        return y * self.mask

    def normal(self, x: Tensor) -> Tensor:
        return _filter(x, self._response)

    def project_null(self, x: Tensor, damping: float = 0.0, iterations: int = 0) -> Tensor:
        """The exact projection onto what lies outside both the mask and its mirror."""
        return _filter(x, self._response == 0)

    def make_consistent(self, x: Tensor, y: Tensor) -> Tensor:
        return x - _filter(self.gradient(y)(x), torch.where(self._response > 0, 1 / self._response, 0))

    def proximal(self, x: Tensor, y: Tensor, rho: Tensor | float) -> Tensor:
        return x - torch.fft.irfft2(torch.fft.rfft2(self.gradient(y)(x)) / (self._response + rho), s=self.size)

    def noise_like(self, y: Tensor, streams: Streams) -> Tensor:
        unit = self.A(streams.normal(y[:, :1])) if self.noise_kind == "real" else streams.normal(y) * self.mask
        return (self.sigma or NOISELESS_DEVIATION) * unit

    def hold_out(self, share: float, streams: Streams) -> tuple[Self, Self]:
        """A point goes with its mirror, and the centre of k-space (0.085 cycles a pixel) is never held out."""
        draw = streams.normal(self.mask.expand(len(streams.generators), -1, -1, -1))
        uniform = torch.special.ndtr(torch.maximum(draw, mirror(draw))) ** 2
        rows, columns = (torch.fft.fftshift(torch.fft.fftfreq(n, device=draw.device)) for n in self.size)
        held = self.mask * (uniform < share) * (torch.hypot(rows[:, None], columns) > CENTRE_RADIUS)
        return self._with_mask(self.mask - held), self._with_mask(held)

    def subset(self, images: slice) -> Self:
        return self if len(self.mask) == 1 else self._with_mask(self.mask[images])

    def _with_mask(self, mask: Tensor) -> Self:
        return type(self)(mask, self.sigma, self.noise_kind)
