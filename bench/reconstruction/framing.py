"""From k-space as it is stored to centred k-space of the wanted field of view."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.fft

from bench.data.intensities import is_kspace
from bench.data.spectra import (
    PLANE,
    SPLIT,
    along,
    central_crop,
    edge_over_middle,
    has_centre_in_corner,
    image_shifted,
    middle,
    root_sum_of_squares,
    transform,
)
from bench.reconstruction.request import Request

AXES = {"h": -2, "w": -1}
LOW_RESOLUTION = (48, 48)
ROUNDING = 1e-6  # of the mean sample; transforming a zero-filled image leaves less than this where nothing was sampled


def without_oversampling(k: np.ndarray, height: int) -> np.ndarray:
    """The k-space (coils, height, W) of the image's central rows. What was not sampled stays exactly zero."""
    sampled, length = (k != 0).any(0), k.shape[1]
    columns, rows = sampled.any(0), np.flatnonzero(sampled.any(1))
    images = along(scipy.fft.ifft, k[..., columns], 1)[:, middle(length, height)]
    cropped = np.zeros((len(k), height, k.shape[2]), images.dtype)
    cropped[..., columns] = along(scipy.fft.fft, images, 1)
    old_rows = (np.arange(height) - height // 2) * length / height + length // 2
    cropped[:, (old_rows < rows[0] - 0.5) | (old_rows > rows[-1] + 0.5)] = 0  # beyond a partial echo
    return cropped


@dataclass(frozen=True)
class Framing:
    """What is done to each stored slice, (coils, H, W).

    Attributes:
        coil_images: it holds images, which are transformed.
        in_corner: the centre of k-space is in its corner.
        shifted: the axes, of ``h`` and ``w``, along which the image needs an ``ifftshift``.
        height: the rows of the image that are kept, if the readout's oversampling is removed.
    """

    coil_images: bool = False
    in_corner: bool = False
    shifted: str = ""
    height: int | None = None

    def __call__(self, stored: np.ndarray) -> np.ndarray:
        k = _kspace_of(stored) if self.coil_images else stored
        k = np.fft.fftshift(k, PLANE) if self.in_corner else k
        k = image_shifted(k, [AXES[axis] for axis in self.shifted])
        return without_oversampling(k, self.height) if self.height else k

    @property
    def findings(self) -> list[str]:
        lines = {
            "the file holds coil images, which are transformed (coil_images=false if it is k-space)": self.coil_images,
            "the centre of k-space is in the corner": self.in_corner,
            f"the image is shifted by half its size (shift={self.shifted}; shift=none leaves it)": self.shifted,
            f"the readout's oversampling is removed, which leaves {self.height} rows": self.height,
        }
        return [line for line, applies in lines.items() if applies]


def _kspace_of(images: np.ndarray) -> np.ndarray:
    k = transform(images.astype(complex))
    sizes = np.linalg.norm(k, axis=0)
    return k * (sizes > ROUNDING * np.sqrt(np.mean(sizes**2)))


def _split_axes(slices: Sequence[np.ndarray]) -> set[str]:
    """The axes along which the images are bright at the edges, if along one of them the middle is clearly empty."""
    power = sum(root_sum_of_squares(central_crop(k, LOW_RESOLUTION)) ** 2 for k in slices)
    ratios = {"h": edge_over_middle(np.sum(power, 1)), "w": edge_over_middle(np.sum(power, 0))}
    return {axis for axis, ratio in ratios.items() if ratio > 1} if max(ratios.values()) > SPLIT else set()


def find_framing(stored: Sequence[np.ndarray], request: Request) -> Framing:
    """From a few slices that hold anatomy. With the centre in the corner, they are taken as a plain ``fft2``."""
    unit = max(abs(k).max() for k in stored)
    slices = [k / unit for k in stored]
    one, coil_images = slices[len(slices) // 2], request.coil_images
    if coil_images is None:
        coil_images = not is_kspace(one) and is_kspace(transform(one))
    framing = Framing(coil_images, not coil_images and has_centre_in_corner(one))
    if request.shift is not None:
        return replace(framing, shifted="".join(axis for axis in AXES if axis in request.shift))
    framing = replace(framing, shifted="hw" if framing.in_corner else "")
    shifted = set(framing.shifted) ^ _split_axes([framing(k) for k in slices])
    return replace(framing, shifted="".join(sorted(shifted)))
