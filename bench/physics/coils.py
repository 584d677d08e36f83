"""Simulated coils, and multi-coil MRI with the image's phase in the coil maps so that the image itself is real."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor

from bench.physics.base import Physics
from bench.physics.cartesian import checked_maps
from bench.physics.mri import MRI

RING_RADIUS = 1.5  # in half widths of the image


def birdcage_maps(coils: int, size: tuple[int, int]) -> Tensor:
    """A simulated ring of coils, the same as SigPy's, with unit sum of squares: complex (coils, H, W)."""
    angles = np.arange(coils)[:, None, None] * (2 * np.pi / coils)
    rows, columns = ((np.arange(n) - n / 2) / (n / 2) for n in size)
    across, down = columns - RING_RADIUS * np.cos(angles), rows[:, None] - RING_RADIUS * np.sin(angles)
    maps = np.exp(1j * (np.arctan2(across, -down) - angles)) / np.hypot(across, down)
    return torch.from_numpy((maps / np.linalg.norm(maps, axis=0)).astype(np.complex64))


class CoilMRI(MRI):
    """``y_c = mask * F(maps_c * x) + noise``. ``y`` is (B, 2 coils, H, W): all real parts, then all imaginary parts.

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
