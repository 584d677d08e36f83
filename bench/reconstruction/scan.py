"""What `bench.reconstruct` asks of a file's measurements, whatever the modality."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

import numpy as np
from torch import Tensor

from bench.data.volume import Layout
from bench.errors import UsageError
from bench.physics.base import Physics


class Slice(Protocol):
    """``y`` measures an image whose peak is about 1. An ``image`` is an answer to that, (1, channels, H, W)."""

    @property
    def y(self) -> Tensor: ...

    @property
    def physics(self) -> Physics: ...

    @property
    def summary(self) -> str: ...

    def picture(self, image: Tensor) -> np.ndarray:
        """``image`` in the output's pixels and units."""

    def beside(self, image: Tensor) -> list[np.ndarray]:
        """The pictures that the preview shows with it. The first is what it started from."""


class Scan(Protocol):
    """Building one checks every slice, so that no fault is found after hours of work."""

    modality: str
    beside_labels: Sequence[str]  # the titles of `Slice.beside`
    findings: list[str]  # lines that say what was read or guessed
    layout: Layout
    numbers: range  # of the wanted slices, as the file counts them
    filled: list[int]  # those that hold anything
    for_fit: list[int]  # those that the volume's one fit takes
    content: str  # a hash of the measurements
    identity: str  # a hash of all that was read, which the slices' problems follow from

    def slice(self, number: int) -> Slice: ...

    def together(self, slices: Sequence[Any]) -> tuple[Tensor, Physics]:
        """Some of its slices as one batch."""


def evenly_spread(numbers: list[int], most: int) -> list[int]:
    """The middle one of each of ``most`` equal runs, or all if there are fewer."""
    return [int(run[len(run) // 2]) for run in np.array_split(numbers, min(len(numbers), most))]


@contextmanager
def naming_slice(number: int) -> Iterator[None]:
    """Say which slice a refusal is about."""
    try:
        yield
    except UsageError as error:
        raise UsageError(f"slice {number}: {error}") from None
