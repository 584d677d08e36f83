"""What `bench.reconstruct` asks of a file's measurements, whatever the modality."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from torch import Tensor

from bench.errors import UsageError
from bench.hashing import digest
from bench.physics.base import Physics
from bench.physics.raw import magnitude


@dataclass(frozen=True)
class Slice:
    """``y`` measures an image of peak 1.

    For the output, that image is multiplied by ``scale``, set to zero where it was not ``seen``, and cut to ``window``.
    """

    y: Tensor
    physics: Physics
    scale: float
    summary: str
    window: slice | None = None
    seen: np.ndarray | bool = True

    def picture(self, image: Tensor) -> np.ndarray:
        """From (1, channels, H, W) to the output's pixels and units. A complex image gives its magnitude."""
        image = magnitude(image) if image.shape[1] > 1 else image
        window = self.window or slice(None)
        return np.where(self.seen, self.scale * image[0, 0].detach().cpu().numpy(), 0)[window, window]


class Scan(Protocol):
    """Building one checks every slice, so that no fault is found after hours of work."""

    start_label: str  # the name of the image that a network starts from
    findings: list[str]  # lines that say what was read or guessed
    filled: list[int]  # the slices that hold anything
    values: np.ndarray  # the measurements, slice by slice

    def slice(self, index: int) -> Slice: ...


def array_digest(array: np.ndarray) -> str:
    """A hash of an array, which copies only one part of it at a time."""
    return digest(array.shape, [hashlib.sha256(part.tobytes()).hexdigest() for part in array])


@contextmanager
def naming_slice(number: int) -> Iterator[None]:
    """Say which slice a refusal is about."""
    try:
        yield
    except UsageError as error:
        raise UsageError(f"slice {number}: {error}") from None
