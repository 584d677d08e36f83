"""Plain facts about k-space in NumPy arrays, whose last two axes are the rows and the columns."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

PLANE = (-2, -1)

Array = TypeVar("Array", bound=Any)


def transform(images: np.ndarray) -> np.ndarray:
    """The centred orthonormal FFT."""
    return np.fft.fftshift(np.fft.fft2(np.fft.ifftshift(images, PLANE), norm="ortho"), PLANE)


def root_sum_of_squares(k: np.ndarray) -> np.ndarray:
    """The magnitude image of one slice of centred k-space, (H, W) or (coils, H, W)."""
    import scipy.fft

    coils = scipy.fft.fftshift(scipy.fft.ifft2(k.reshape(-1, *k.shape[-2:]), norm="ortho"), PLANE)
    return np.linalg.norm(coils, axis=0)


def central_crop(images: Array, size: Sequence[int] | None) -> Array:
    """At most ``size`` pixels from the centre, as fastMRI crops its references."""
    height, width = size or images.shape[-2:]
    top, left = max(0, (images.shape[-2] - height) // 2), max(0, (images.shape[-1] - width) // 2)
    return images[..., top : top + height, left : left + width]


def centred(k: np.ndarray) -> np.ndarray:
    """Centre (..., coils, H, W). With most of its energy in the corners, it is taken as a plain ``fft2``."""
    power = (abs(k) ** 2).reshape(-1, *k.shape[-2:]).sum(0)
    near = [max(2, length // 5) for length in power.shape]
    if central_crop(power, near).sum() >= central_crop(np.fft.fftshift(power), near).sum():
        return k
    return transform(np.fft.ifft2(k, norm="ortho")) * np.fft.fftshift((k != 0).any(-3, keepdims=True), PLANE)


def is_fully_sampled(k: np.ndarray) -> bool:
    """Whether one slice has no gaps. Zeros around the samples, from padding or an elliptical scan, are no gaps."""
    measured = (k != 0).reshape(-1, *k.shape[-2:]).any(0)
    if not measured.any():
        return False
    rows, columns = (np.flatnonzero(measured.any(axis)) for axis in (1, 0))
    box = measured[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    down, across = (np.linspace(-1, 1, length) for length in box.shape)
    return bool(box[np.hypot(down[:, None], across) < 0.9].mean() > 0.97) if min(box.shape) > 2 else False
