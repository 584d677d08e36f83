"""A setting: how an image is scanned. Everything random in a scan is a function of names, never of order."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.data.cards import card_names, named_card
from bench.data.fetch import obtain
from bench.data.formats import split_key
from bench.errors import unknown
from bench.physics.base import Physics
from bench.physics.coils import CoilMRI, birdcage_maps
from bench.physics.ct import CT
from bench.physics.masks import FAMILIES, read_mask, sampling_mask
from bench.physics.mri import MRI
from bench.runner.config import Grid
from bench.training.data import mask_identity


@dataclass(frozen=True)
class MRISetting:
    mask: str
    ratio: float
    noise: float
    noise_model: str
    content: str  # the mask's family, or a hash of its file
    file: Path | None = None
    coils: int = 1

    def columns(self) -> dict[str, Any]:
        return {"mask": self.mask, "ratio": self.ratio, "noise": self.noise, "noise_model": self.noise_model} | (
            {"coils": self.coils} if self.coils > 1 else {}
        )

    def identity(self) -> list[Any]:
        return [self.content, self.ratio, self.noise, self.noise_model, self.coils]

    def physics(self, size: tuple[int, int], seeds: Sequence[int]) -> Physics:
        """Each image gets its own mask of the family."""
        masks = np.stack([sampling_mask(self.file or self.mask, size, self.ratio, seed) for seed in seeds])
        if self.coils > 1:
            return CoilMRI(masks, birdcage_maps(self.coils, size), self.noise, self.noise_model)  # type: ignore[arg-type]
        return MRI(masks, self.noise, self.noise_model)  # type: ignore[arg-type]


@dataclass(frozen=True)
class CTSetting:
    views: int
    noise: float
    projector: str

    def columns(self) -> dict[str, Any]:
        return {
            "views": self.views,
            "noise": self.noise,
            "noise_model": "poisson_gaussian",
            "projector": self.projector,
        }

    def identity(self) -> list[Any]:
        return [self.views, self.noise, self.projector]

    def physics(self, size: tuple[int, int], seeds: Sequence[int]) -> Physics:
        return CT(size, self.views, self.noise or None, projector=self.projector)


Setting = MRISetting | CTSetting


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
        raise unknown("mask", spec, [*FAMILIES, "or the path of a file"])
    return spec, Path(spec).expanduser()


def settings_of(grid: Grid) -> list[Setting]:
    if grid.physics == "ct":
        return [CTSetting(views, noise, grid.projector) for views, noise in itertools.product(grid.views, grid.noise)]
    found: list[Setting] = []
    for mask in grid.masks:
        name, file = (mask, None) if mask in FAMILIES else _mask_file(mask)
        ratios = [round(float(read_mask(file).mean()), 2)] if file else grid.ratios
        content = mask_identity(file or mask)
        found += [
            MRISetting(name, ratio, noise, grid.noise_model, content, file, grid.coils)
            for ratio in ratios
            for noise in grid.noise
        ]
    return found
