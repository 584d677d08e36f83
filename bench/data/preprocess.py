"""From a slice as stored to a benchmark image."""

import numpy as np
import PIL.Image

from bench.data.cards import Card


def usable_slices(volume: np.ndarray, card: Card) -> list[int]:
    """Those that are not constant, and have more than ``card.filled`` of their pixels above 8 % of the peak."""
    threshold = 0.08 * volume.max() if card.filled else 0
    return [
        index
        for index, plane in enumerate(volume)
        if plane.max() > plane.min() and (not card.filled or (plane > threshold).mean() > card.filled)
    ]


def to_image(plane: np.ndarray, card: Card, size: tuple[int, int] | None) -> np.ndarray:
    """Crop the centre to the card's field and to the shape of ``size``, resize, and scale to [0, 1] with peak 1."""
    field = np.multiply(plane.shape, card.crop)
    target = np.array(size or np.rint(field), int)
    height, width = np.rint(target * (field / target).min()).astype(int)
    top, left = (plane.shape[0] - height) // 2, (plane.shape[1] - width) // 2
    image = plane[top : top + height, left : left + width].astype(np.float64)
    image = (image / (abs(image).max() or 1)).astype(np.float32)  # first, since any scale must survive float32
    resized = PIL.Image.fromarray(image).resize((int(target[1]), int(target[0])), PIL.Image.Resampling.BICUBIC)
    image = np.asarray(resized).clip(image.min(), image.max())
    if card.subtract_minimum or image.min() < 0:
        image = image - image.min()
    return (image / (image.max() or 1)).astype(np.float32)
