"""Single-coil MRI of real images: SENSE with one map of ones, where a filter computes ``A^H A``."""

from pathlib import Path
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from bench.errors import UsageError, unknown
from bench.physics.cartesian import Cartesian, checked_mask
from bench.physics.fourier import PLANE, mirror
from bench.physics.linear import apply_linear
from bench.physics.masks import sampling_mask
from bench.streams import Streams


def make_mask(kind: str | Path, size: tuple[int, int], ratio: float = 0.25, seed: int = 0) -> Tensor:
    """An (H, W) mask of zeros and ones with the centre of k-space in the middle.

    Args:
        kind: ``gaussian``, ``radial``, ``poisson``, ``uniform``, fastMRI's ``equispaced`` or ``random_lines``, or the
            path of a file, which fixes the ratio itself. docs/physics.md describes each.
        size: the image's height and width.
        ratio: the share of k-space that is sampled; 0.25 is fourfold acceleration.
        seed: the same seed gives the same mask.
    """
    return torch.from_numpy(sampling_mask(kind, size, ratio, seed)).float()


def _filter(x: Tensor, response: Tensor) -> Tensor:
    """Multiply the spectrum of real images by a point-symmetric ``response`` in the layout of ``rfft2``."""

    def run(v: Tensor) -> Tensor:
        return torch.fft.irfft2(torch.fft.rfft2(v) * response, s=v.shape[-2:])

    return apply_linear(x, run, run)


class MRI(Cartesian):
    """MRI of real images with one coil: ``y = mask * F x + noise``, with ``F`` the centred orthonormal FFT.

    ``y`` is (B, 2, H, W): the real and imaginary parts, zero where nothing was sampled.

    Args:
        mask: zeros and ones with the centre of k-space in the middle; (H, W), or (B, H, W) for one mask an image.
        sigma: the deviation of the noise, in the image's units.
        noise_model: ``complex`` adds ``sigma`` to each component in k-space; ``real`` adds it to the image.
    """

    real_images = True
    sigma: float
    _response: Tensor

    def __init__(
        self, mask: Tensor | np.ndarray, sigma: float = 0.0, noise_model: Literal["complex", "real"] = "complex"
    ) -> None:
        super().__init__(checked_mask(mask))
        if not 0 <= sigma < float("inf"):
            raise UsageError(f"sigma={sigma}: the noise level must be zero or positive")
        if noise_model not in ("complex", "real"):
            raise unknown("noise model", noise_model, ("complex", "real"))
        self.sigma, self.noise_kind = sigma, noise_model
        self._derive()

    def _derive(self) -> None:
        """A real image's k-space point and its mirror carry the same information."""
        symmetric = torch.fft.ifftshift((self.mask + mirror(self.mask)) / 2, PLANE)
        self.register_buffer("_response", symmetric[..., : self.size[1] // 2 + 1].contiguous())

    @property
    def noiseless(self) -> bool:  # type: ignore[override]
        return self.sigma == 0

    def to_coils(self, x: Tensor) -> Tensor:
        return x

    def from_coils(self, images: Tensor) -> Tensor:
        return images.real.contiguous()

    def normal(self, x: Tensor) -> Tensor:
        return _filter(x, self._response)

    def project_null(self, x: Tensor, damping: float = 0.0, iterations: int = 0) -> Tensor:
        """The exact projection onto what lies outside both the mask and its mirror."""
        return _filter(x, self._response == 0)

    def make_consistent(self, x: Tensor, y: Tensor) -> Tensor:
        return x - _filter(self.gradient(y)(x), torch.where(self._response > 0, 1 / self._response, 0))

    def proximal(self, x: Tensor, y: Tensor, rho: Tensor | float) -> Tensor:
        return x - torch.fft.irfft2(torch.fft.rfft2(self.gradient(y)(x)) / (self._response + rho), s=self.size)

    def _unit_noise(self, y: Tensor, streams: Streams) -> Tensor:
        return self.A(streams.normal(y[:, :1])) if self.noise_kind == "real" else super()._unit_noise(y, streams)
