"""The masks of a grid: a family at a ratio, a fixed one, a file, or the one that each scan brings."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.data.cards import card_names, named_card
from bench.data.fetch import obtain
from bench.data.formats import split_key
from bench.errors import UsageError, unknown
from bench.physics.masks import FAMILIES, FIXED, read_mask, sampling_mask
from bench.runner.config import Grid
from bench.runner.truths import Truth
from bench.training.data import mask_identity

OWN = "own"  # on measured k-space, the mask that each scan's file holds


@dataclass(frozen=True)
class Mask:
    name: str
    ratio: float
    content: str  # the name, a hash of the file, or OWN
    file: Path | None = None

    def columns(self, truth: Truth) -> dict[str, Any]:
        ratio = truth.full_scan.own_ratio if truth.full_scan and self.content == OWN else self.ratio
        return {"mask": self.name, "ratio": ratio}

    def draw(self, size: tuple[int, int], seed: int) -> np.ndarray:
        return sampling_mask(self.file or self.name, size, self.ratio, seed)

    def for_scan(self, truth: Truth, seed: int) -> np.ndarray:
        """The mask of a measured slice. All slices of a file get the same, as they do in a scanner."""
        dataset, sample = truth.dataset, truth.sample
        if self.content == OWN:
            if (own := dataset.own_mask(sample)) is None:
                raise UsageError(f"{sample.path} holds no mask of its own; pass another, such as masks=[equispaced]")
            return own
        if not dataset.is_fully_sampled(sample):
            raise UsageError(f"{sample.path} is undersampled already, so no other mask applies; pass masks=[{OWN}]")
        return self.draw(truth.matrix, truth.volume_seed(seed))


def _mask_file(spec: str) -> tuple[str, Path]:
    """The name and the file of a mask given by its path, or as ``CARD:NAME`` for one that comes with a data set."""
    source, colon, name = spec.partition(":")
    if colon and source in card_names():
        card = named_card(source)
        masks = {Path(file.path).stem: file for file in card.files if not file.subject and "mask" in file.path}
        if name not in masks:
            raise unknown(f"mask of {source}:", name, masks)
        return source, obtain(card, masks[name])
    if not split_key(spec)[0].is_file():
        raise unknown("mask", spec, [*FAMILIES, *FIXED, "or the path of a file"])
    return spec, Path(spec).expanduser()


def masks_of(grid: Grid) -> list[Mask]:
    """A family is taken at each of the grid's ratios. Any other mask has its own."""
    masks = []
    for spec in grid.masks:
        if spec in FAMILIES:
            masks += [Mask(spec, ratio, spec) for ratio in grid.ratios]
        elif spec in FIXED:
            _, factor = FIXED[spec]
            masks.append(Mask(spec, 1 / factor, spec))
        elif spec == OWN and grid.is_raw:
            masks.append(Mask(OWN, 0, OWN))
        else:
            name, file = _mask_file(spec)
            masks.append(Mask(name, round(float(read_mask(file).mean()), 2), mask_identity(file), file))
    return masks
