"""Data sets that hand over measured k-space."""

import functools
from pathlib import Path

import numpy as np

from bench.data.cards import Arrangement, Card
from bench.data.datasets import Dataset, Sample
from bench.data.fetch import local_path
from bench.data.formats import read_slices
from bench.data.kspace import KSpaceFile, read_kspace
from bench.data.preprocess import to_image
from bench.data.simulated import simulated_kspace

AS_MEASURED = {"size": None, "crop": (1, 1), "subtract_minimum": False, "filled": 0.0}


class RawDataset(Dataset):
    """Its `image` is the reference: the full scan's root sum of squares, cropped as the file says, with peak 1."""

    is_raw = True

    def __init__(
        self, name: str, card: Card, root: Path | None = None, key: str | None = None, origin: Path | None = None
    ) -> None:
        super().__init__(name, card.model_copy(update=AS_MEASURED), root, key, origin)
        self._as_given = card
        self._file = functools.lru_cache(maxsize=1)(self._open)

    def _open(self, path: Path) -> KSpaceFile:
        listed = (file for file in self.card.files if local_path(self.card, file) == path)
        own = next((file.kspace for file in listed if file.kspace), None)
        how = own or self.card.kspace or Arrangement()
        key = self.key or how.key
        if how.simulated_coils:
            images = [to_image(plane, self._as_given, self._as_given.size) for plane in read_slices(path, key)]
            return KSpaceFile.of(path, simulated_kspace(np.stack(images), how.simulated_coils))
        return read_kspace(path, how.model_copy(update={"key": key}))

    def _read(self, path: Path) -> np.ndarray:
        return self._file(path).references

    def takes_magnitudes(self, sample: Sample) -> bool:
        return False

    def kspace(self, sample: Sample) -> np.ndarray:
        k = self._file(sample.path).kspace(sample.index)
        return (k / self._plane(sample).max()).astype(np.complex64)

    def volume_peak(self, sample: Sample) -> float:
        return float(self._volume(sample.path).max() / self._plane(sample).max())

    def own_mask(self, sample: Sample) -> np.ndarray | None:
        return self._file(sample.path).mask

    def is_fully_sampled(self, sample: Sample) -> bool:
        return self._file(sample.path).is_fully_sampled
