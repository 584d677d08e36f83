"""Simulated coils, and multi-coil MRI with the image's phase in the coil maps so that the image itself is real."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor

from bench.data.simulated import birdcage
from bench.physics.base import Physics
from bench.physics.cartesian import checked_maps
from bench.physics.mri import MRI


def birdcage_maps(coils: int, size: tuple[int, int]) -> Tensor:
    """A simulated ring of coils, with unit sum of squares: complex (coils, H, W)."""
    return torch.from_numpy(birdcage(coils, size))


class CoilMRI(MRI):
    """MRI of real images with several coils: ``y_c = mask * F(maps_c * x) + noise``.

    ``y`` is (B, 2 coils, H, W): all real parts, then all imaginary parts. The other arguments are those of `MRI`.
    ``maps`` is complex, (coils, H, W) or (B, coils, H, W), and its squared magnitudes sum to at most 1 at each pixel.
    """

    coil_maps: Tensor

    def __init__(
        self,
        mask: Tensor | np.ndarray,
        maps: Tensor | np.ndarray,
        sigma: float = 0.0,
        noise_model: Literal["complex", "real"] = "complex",
    ) -> None:
        super().__init__(mask, sigma, noise_model)
        self.register_buffer("coil_maps", checked_maps(maps, self.mask))

    def to_coils(self, x: Tensor) -> Tensor:
        return self.coil_maps * x

    def from_coils(self, images: Tensor) -> Tensor:
        return (self.coil_maps.conj() * images).real.sum(1, keepdim=True)

    # The single-coil shortcuts rest on A^H A being a convolution, which it no longer is.
    normal = Physics.normal
    project_null = Physics.project_null
    make_consistent = Physics.make_consistent
    proximal = Physics.proximal
