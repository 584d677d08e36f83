"""An acquisition: how an image is scanned. Everything random in a scan is a function of names, never of order."""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from bench.adaptation.method import Method, Redraw
from bench.errors import UsageError
from bench.hashing import derive_seed
from bench.physics.base import Physics
from bench.physics.coils import CoilMRI, birdcage_maps
from bench.physics.ct import CT
from bench.physics.espirit import calibration_region
from bench.physics.mri import MRI
from bench.physics.raw import magnitude, undersample
from bench.runner.config import Grid
from bench.runner.masks import Mask, masks_of
from bench.runner.prepared import prepared
from bench.runner.truths import Truth

Size = tuple[int, int]


class Measurement(NamedTuple):
    """``redraw`` scans the clean images again, so only the protocol ``redrawn`` may hand it to a method.

    ``picture`` gives what is scored of a method's answer. A method can reach it, so it must know no clean image.
    """

    y: Tensor
    physics: Physics
    redraw: Redraw | None = None
    picture: Callable[[Tensor], Tensor] = lambda images: images


class Simulated:
    """A scan of a clean image, computed with a physics and its noise."""

    def physics(self, size: Size, seeds: Sequence[int]) -> Physics:
        raise NotImplementedError

    def check(self, truths: Sequence[Truth], seeds: Sequence[int]) -> None:
        """Refuse images that cannot be scanned in this way."""
        for size in {truth.size for truth in truths}:
            self.physics(size, [0])

    def measure(self, truths: Sequence[Truth], seed: int, device: torch.device) -> Measurement:
        x = torch.from_numpy(np.stack([truth.image() for truth in truths]))[:, None].to(device)
        seeds = [truth.seed(seed) for truth in truths]
        physics, scans_made = self.physics(truths[0].size, seeds).to(device), itertools.count()

        def redraw() -> Tensor:
            number = next(scans_made)
            return physics.measure(x, [derive_seed(each, "redraw", number) for each in seeds])

        return Measurement(physics.measure(x, seeds), physics, redraw)

    def for_method(self, method: Method) -> Self:
        """Every method gets the same."""
        return self


@dataclass(frozen=True)
class MRIAcquisition(Simulated):
    mask: Mask
    noise: float
    noise_model: str
    coils: int = 1

    def columns(self, truth: Truth) -> dict[str, Any]:
        coils = {"coils": self.coils} if self.coils > 1 else {}
        return self.mask.columns(truth) | {"noise": self.noise, "noise_model": self.noise_model} | coils

    def identity(self, truth: Truth) -> list[Any]:
        return [self.mask.content, self.mask.ratio, self.noise, self.noise_model, self.coils]

    def physics(self, size: Size, seeds: Sequence[int]) -> Physics:
        """Each image gets its own mask of the family."""
        masks = np.stack([self.mask.draw(size, seed) for seed in seeds])
        if self.coils > 1:
            return CoilMRI(masks, birdcage_maps(self.coils, size), self.noise, self.noise_model)  # type: ignore[arg-type]
        return MRI(masks, self.noise, self.noise_model)  # type: ignore[arg-type]


@dataclass(frozen=True)
class CTAcquisition(Simulated):
    views: int
    noise: float
    projector: str
    _projectors: dict[Size, str] = field(default_factory=dict, compare=False)

    mask = None

    def _projector_at(self, size: Size) -> str:
        """``auto`` chooses by size. Projectors differ, so a row names the one that it used."""
        if size not in self._projectors:
            self._projectors[size] = self.physics(size, []).projector.name
        return self._projectors[size]

    def columns(self, truth: Truth) -> dict[str, Any]:
        return {
            "views": self.views,
            "noise": self.noise,
            "noise_model": "poisson_gaussian",
            "projector": self._projector_at(truth.size),
        }

    def identity(self, truth: Truth) -> list[Any]:
        return [self.views, self.noise, self._projector_at(truth.size)]

    def physics(self, size: Size, seeds: Sequence[int]) -> CT:
        return CT(size, self.views, self.noise or None, projector=self.projector)


@dataclass(frozen=True)
class RawAcquisition:
    """Samples are dropped from measured k-space, and no noise is added.

    If it ``is_prepared``, the scan and the answer go through what `bench reconstruct` does to them.
    """

    mask: Mask
    is_prepared: bool

    def for_method(self, method: Method) -> Self:
        return replace(self, is_prepared=self.is_prepared and not method.as_measured)

    def columns(self, truth: Truth) -> dict[str, Any]:
        return self.mask.columns(truth) | {"noise": 0.0, "noise_model": "measured"}

    def identity(self, truth: Truth) -> list[Any]:
        return [self.mask.content, self.mask.ratio, truth.full_scan and truth.full_scan.sha256, self.is_prepared]

    def check(self, truths: Sequence[Truth], seeds: Sequence[int]) -> None:
        """Refuse a file that the mask does not suit, or whose coil maps it leaves too few samples for."""
        one_of_each_file = {truth.sample.path: truth for truth in truths}
        for truth, seed in itertools.product(one_of_each_file.values(), seeds):
            mask = self.mask.for_scan(truth, seed)
            try:
                calibration_region(torch.from_numpy(mask))
            except UsageError as error:
                raise UsageError(f"{truth.sample.path} under the mask {self.mask.name}: {error}") from None

    def measure(self, truths: Sequence[Truth], seed: int, device: torch.device) -> Measurement:
        """The maps are estimated on the CPU, so that every device gets the same."""
        kept = [truth.kspace() * self.mask.for_scan(truth, seed) for truth in truths]
        if self.is_prepared:
            y, physics, picture = prepared(truths, kept)
        else:
            y, physics = undersample(np.stack(kept), (np.stack(kept) != 0).any(1))
            picture = functools.partial(magnitude, size=truths[0].size)
        return Measurement(y.to(device), physics.on(device), picture=picture)


Acquisition = MRIAcquisition | CTAcquisition | RawAcquisition


def acquisitions_of(grid: Grid) -> list[Acquisition]:
    if grid.physics == "ct":
        return [CTAcquisition(views, dose, grid.projector) for views in grid.views for dose in grid.noise]
    masks = masks_of(grid)
    if grid.is_raw:
        return [RawAcquisition(mask, grid.prepare) for mask in masks]
    return [MRIAcquisition(mask, noise, grid.noise_model, grid.coils) for mask in masks for noise in grid.noise]
