"""What `bench.reconstruct` asks of a file's measurements, whatever the modality."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from torch import Tensor

from bench.errors import UsageError
from bench.physics.base import Physics


@dataclass(frozen=True)
class Slice:
    """``y`` measures an image of peak 1, which is cut to ``window`` and multiplied by ``scale`` for the output."""

    y: Tensor
    physics: Physics
    scale: float
    summary: str
    window: slice | None = None

    def picture(self, image: Tensor) -> np.ndarray:
        """From (1, 1, H, W) to the output's pixels and units."""
        window = self.window or slice(None)
        return self.scale * image[0, 0, window, window].detach().cpu().numpy()


class Scan(Protocol):
    """Building one checks every slice, so that no fault is found after hours of work."""

    start_label: str  # the name of the image that a network starts from
    findings: list[str]  # lines that say what was read or guessed
    filled: list[int]  # the slices that hold anything
    values: np.ndarray  # the measurements, slice by slice

    def slice(self, index: int) -> Slice: ...


@contextmanager
def naming_slice(number: int) -> Iterator[None]:
    """Say which slice a refusal is about."""
    try:
        yield
    except UsageError as error:
        raise UsageError(f"slice {number}: {error}") from None
