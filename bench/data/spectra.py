"""Plain facts about k-space in NumPy arrays, whose last two axes are the rows and the columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

PLANE = (-2, -1)
SPLIT = 4  # an image whose edges have this many times the power of its middle is split between its corners


def transform(images: np.ndarray) -> np.ndarray:
    """The centred orthonormal FFT."""
    return np.fft.fftshift(np.fft.fft2(np.fft.ifftshift(images, PLANE), norm="ortho"), PLANE)


def root_sum_of_squares(k: np.ndarray) -> np.ndarray:
    """The magnitude image of one slice of centred k-space, (H, W) or (coils, H, W)."""
    import scipy.fft

    coils = scipy.fft.fftshift(scipy.fft.ifft2(k.reshape(-1, *k.shape[-2:]), norm="ortho"), PLANE)
    return np.linalg.norm(coils, axis=0)


def central_crop[Array: Any](images: Array, size: Sequence[int] | None) -> Array:
    """At most ``size`` pixels from the centre, as fastMRI crops its references."""
    height, width = size or images.shape[-2:]
    top, left = max(0, (images.shape[-2] - height) // 2), max(0, (images.shape[-1] - width) // 2)
    return images[..., top : top + height, left : left + width]


def has_centre_in_corner(k: np.ndarray) -> bool:
    """Whether (..., H, W) has more of its energy in the corners than in the middle, as a plain ``fft2`` gives."""
    power = (abs(k) ** 2).reshape(-1, *k.shape[-2:]).sum(0)
    near = [max(2, length // 5) for length in power.shape]
    return bool(central_crop(power, near).sum() < central_crop(np.fft.fftshift(power), near).sum())


def image_shifted(k: np.ndarray, axes: Sequence[int]) -> np.ndarray:
    """The centred k-space of the image after an ``ifftshift`` along ``axes``. Zeros stay zeros."""
    for axis in axes:
        length = k.shape[axis]
        ramp = np.exp(2j * np.pi * (np.arange(length) - length // 2) * (length // 2) / length)
        k = k * np.expand_dims(ramp, tuple(range(1, -axis))).astype(np.result_type(k, np.complex64))
    return k


def centred(k: np.ndarray) -> np.ndarray:
    """Centre (..., coils, H, W). With most of its energy in the corners, it is taken as a plain ``fft2``."""
    return image_shifted(np.fft.fftshift(k, PLANE), PLANE) if has_centre_in_corner(k) else k


def edge_over_middle(profile: np.ndarray) -> float:
    """How many times brighter an image's profile is at its two ends than in its middle."""
    band = middle(len(profile), max(1, len(profile) // 8))
    ends, centre = (float(each[band].mean()) for each in (np.fft.fftshift(profile), profile))
    return ends / max(centre, 1e-6 * ends) if ends else 0


def along(transform: Any, array: np.ndarray, axis: int) -> np.ndarray:
    """``scipy.fft.fft`` or ``ifft`` along one axis, centred and orthonormal."""
    return np.fft.fftshift(transform(np.fft.ifftshift(array, axis), axis=axis, norm="ortho"), axis)


def middle(length: int, kept: int) -> slice:
    """``kept`` of ``length`` pixels, about the origin of the centred FFT."""
    return slice(length // 2 - kept // 2, length // 2 - kept // 2 + kept)


def has_whole_readouts(sampled: np.ndarray) -> bool:
    """Whether each column of an (H, W) mask is empty, or holds the same unbroken run of rows.

    A scanner that stores integers leaves a few samples at exactly zero.
    """
    rows = np.flatnonzero(sampled.any(1))
    return bool(sampled[rows[0] : rows[-1] + 1, sampled.any(0)].mean() > 0.995)


def is_fully_sampled(k: np.ndarray) -> bool:
    """Whether one slice has no gaps. Zeros around the samples, from padding or an elliptical scan, are no gaps."""
    measured = (k != 0).reshape(-1, *k.shape[-2:]).any(0)
    if not measured.any():
        return False
    rows, columns = (np.flatnonzero(measured.any(axis)) for axis in (1, 0))
    box = measured[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    down, across = (np.linspace(-1, 1, length) for length in box.shape)
    return bool(box[np.hypot(down[:, None], across) < 0.9].mean() > 0.97) if min(box.shape) > 2 else False
