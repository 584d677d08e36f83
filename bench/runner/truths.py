"""What a reconstruction is scored against. Only the runner sees it."""

from dataclasses import dataclass

import numpy as np

from bench import limits
from bench.data.datasets import Dataset, Sample
from bench.errors import UsageError
from bench.hashing import array_digest, derive_seed, digest
from bench.metrics import scores
from bench.runner.config import Grid


def _scan_digest(dataset: Dataset, sample: Sample, kspace: np.ndarray) -> str:
    """A hash of all that a measured slice brings beside its image."""
    mask = dataset.own_mask(sample)
    mask_digest = None if mask is None else array_digest(mask)
    return digest(array_digest(kspace), kspace.shape, dataset.volume_peak(sample), mask_digest)


def _quarter(image: np.ndarray) -> np.ndarray:
    """The top left quarter. It has the whole image's resolution, and about its share of background."""
    height, width = image.shape
    return image[: height // 2, : width // 2].copy()


@dataclass(frozen=True)
class FullScan:
    """The measured k-space behind an image. ``own_ratio`` is the share that its file's own mask samples."""

    shape: tuple[int, ...]  # coils, height, width
    sha256: str
    volume_peak: float | None
    own_ratio: float | None


@dataclass(frozen=True)
class Truth:
    """A clean image, and the full scan that it came from if that is to be undersampled. Both are read when needed.

    If the image is a quarter of a larger one, ``cut_from`` is that one's size.
    """

    dataset: Dataset
    sample: Sample
    size: tuple[int, int]
    sha256: str
    full_scan: FullScan | None = None
    cut_from: tuple[int, int] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        """The image's size, then that of any full scan. Only images of one shape can share a batch or a group."""
        return (*self.size, *self.full_scan.shape) if self.full_scan else self.size

    @property
    def matrix(self) -> tuple[int, int]:
        """The size at which it is reconstructed. An oversampled scan is larger than its image."""
        return self.shape[-2], self.shape[-1]

    def image(self) -> np.ndarray:
        image = self.dataset.image(self.sample, self.cut_from or self.size)
        if self.cut_from:
            image = _quarter(image)
        if array_digest(image) != self.sha256:
            raise self._changed()
        return image

    def kspace(self) -> np.ndarray:
        kspace = self.dataset.kspace(self.sample)
        if self.full_scan and _scan_digest(self.dataset, self.sample, kspace) != self.full_scan.sha256:
            raise self._changed()
        return kspace

    def scores(self, image: np.ndarray) -> dict[str, float]:
        """Every score of a reconstruction, by its column."""
        return scores(image, self.image(), self.full_scan.volume_peak if self.full_scan else None)

    def seed(self, seed: int) -> int:
        """The same for every method, so that all get the same measurement."""
        return derive_seed(self.dataset.name, self.sample.name, seed)

    def volume_seed(self, seed: int) -> int:
        """The same for every slice of a file."""
        file_name = self.sample.name.removesuffix(f"#{self.sample.index}")
        return derive_seed(self.dataset.name, file_name, seed)

    def _changed(self) -> UsageError:
        return UsageError(f"{self.sample.path} changed during the run; run the same command again")


def _full_scan(dataset: Dataset, sample: Sample) -> FullScan:
    kspace, mask = dataset.kspace(sample), dataset.own_mask(sample)
    limits.check_size(kspace.shape[1:], sample.path)
    limits.check_scan(kspace.shape[1:], coils=len(kspace))
    own_ratio = None if mask is None else round(float(mask.mean()), 2)
    return FullScan(kspace.shape, _scan_digest(dataset, sample, kspace), dataset.volume_peak(sample), own_ratio)


def truths_of(dataset: Dataset, grid: Grid) -> list[Truth]:
    """The images of ``dataset`` that the grid asks for, each read once to check and to hash it."""
    if size := grid.size or dataset.card.size:
        limits.check_size(size, dataset.name)
    samples = dataset.samples(grid.split, grid.samples)
    limits.check(len(samples) * grid.cell_count() // len(grid.datasets), limits.MOST_ROWS, f"rows of {dataset.name}")
    truths = []
    for sample in samples:
        image = dataset.image(sample, grid.size)
        cut_from = image.shape if grid.quarter else None
        if cut_from:
            image = _quarter(image)
        limits.check_size(image.shape, sample.path)
        if grid.physics == "ct":
            limits.check_scan(image.shape, views=max(grid.views))
        else:
            limits.check_scan(image.shape, coils=grid.coils)
        full_scan = _full_scan(dataset, sample) if grid.is_raw else None
        if full_scan and grid.scans not in ("all", "single_coil" if full_scan.shape[0] == 1 else "multi_coil"):
            continue
        truths.append(Truth(dataset, sample, image.shape, array_digest(image), full_scan, cut_from))
    return truths
