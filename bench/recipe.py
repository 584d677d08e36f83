"""Everything that determines a trained model."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import Field, PositiveFloat

from bench.data.cards import card_names
from bench.errors import UsageError, unknown
from bench.limits import BatchSize, Budget, Noise, Seed, Side, Views
from bench.private_paths import last_part
from bench.settings import Settings

Ratio = Annotated[float, Field(gt=0, le=1)]


FITTING = {  # the objectives that each architecture can train under
    "unrolled": ("supervised", "ddssl", "metacs", "rei"),
    "general": ("supervised",),
    "dncnn": ("denoising",),
    "unet": ("rei", "supervised"),
    "restormer": ("absolute", "supervised"),
    "admm_net": ("supervised",),
    "fista_net": ("constrained", "supervised"),
    "splitting": ("adversarial", "supervised"),
    "score": ("score_matching",),
}
OWN_DATA = "own data"
# Epochs times images. For CT the paper gives the epochs; the images are taken to be all of CT100 but ten for testing.
PAPERS_TRAINING_IMAGES = {"mri": 200 * 300, "ct": 500 * 90}
DATA = {"dataset", "fraction", "size", "physics", "masks", "ratios", "noise", "noise_model", "views"}


def built_in_name(spec: str) -> str | None:
    """The name of the built-in card that a ``dataset`` refers to, if any."""
    name = spec.removeprefix("builtin:").partition(":")[0]
    return name if name in card_names() else None


def _data_name(spec: str) -> str:
    """The name of a data set that has a card. A folder or a file may be named after a patient."""
    if name := built_in_name(spec):
        return name
    return Path(spec).stem if Path(spec).suffix.lower() in (".yaml", ".yml") else OWN_DATA


class Recipe(Settings):
    """The defaults are those of ``brain_noisy``. docs/models.md describes the keys."""

    architecture: str = "unrolled"
    shape: dict[str, Any] = {}
    objective: str = "supervised"
    start: str | None = None
    dataset: str | Annotated[list[str], Field(min_length=1)] = "brain"
    fraction: Ratio = 1
    size: tuple[Side, Side] | None = None
    patch: Side | None = None
    physics: Literal["mri", "ct"] = "mri"
    masks: Annotated[list[str], Field(min_length=1)] = ["gaussian", "radial"]
    ratios: Annotated[list[Ratio], Field(min_length=1)] = [1 / 5, 1 / 4, 1 / 3]
    noise: Annotated[list[Noise], Field(min_length=1)] = [0.1]
    noise_model: Literal["complex", "real"] = "complex"
    views: Annotated[list[Views], Field(min_length=1)] = [50]
    steps: Budget = 3000
    batch: BatchSize = 8
    lr: PositiveFloat = 1e-3
    seed: Seed = 0
    version: int = 1  # raised when the loop changes what a recipe means, so that cached models are trained again

    @pydantic.model_validator(mode="after")
    def _objective_fits(self) -> Self:
        if self.architecture not in FITTING:
            raise unknown("architecture", self.architecture, FITTING)
        if self.objective not in FITTING[self.architecture]:
            raise unknown(f"objective for {self.architecture}:", self.objective, FITTING[self.architecture])
        if self.is_complex and self.physics != "mri":
            raise UsageError(f"the architecture {self.architecture} is for MRI, not for physics={self.physics}")
        return self

    @property
    def datasets(self) -> tuple[str, ...]:
        """Each image of a batch comes from one of these, all equally likely."""
        return (self.dataset,) if isinstance(self.dataset, str) else tuple(self.dataset)

    @property
    def is_complex(self) -> bool:
        """Whether the images get a made-up phase and coils."""
        return self.architecture == "general"

    def for_method(self, name: str, changes: Mapping[str, Any]) -> dict[str, Any]:
        """A method's own recipe: these weights, called ``name``, trained further; or another network on their data."""
        if changes.get("architecture", self.architecture) == self.architecture:
            return {**self.model_dump(), **changes, "start": name}
        return {**self.model_dump(include=DATA), **changes}

    def in_the_paper(self) -> dict[str, Any] | None:
        """How long AdaptNet's paper trains such a backbone. None for any other network."""
        if (self.architecture, self.objective) != ("unrolled", "supervised"):
            return None
        return {"steps": PAPERS_TRAINING_IMAGES[self.physics], "batch": 1}

    def falls_short_of(self, source: Mapping[str, Any]) -> bool:
        """Whether this is less than the recipe that ``source`` describes: fewer images, crops, or another network."""
        full = Recipe(**source)
        cropped = (self.patch or math.inf) < (full.patch or math.inf)
        other = (self.objective, self.shape) != (full.objective, full.shape)
        return self.steps * self.batch < full.steps * full.batch or cropped or other

    def summary(self, images: int | None = None) -> str:
        """The data and the budget, for captions. It holds no path, and no name of a user's folder."""
        noun = "image" if images == 1 else "images"
        share = f"{self.fraction:.0%} of " if self.fraction < 1 else ""
        names = " + ".join(dict.fromkeys(map(_data_name, self.datasets)))
        data = f"{share}{names}" + (f", {images} {noun}" if images else "")
        shape = (self.patch, self.patch) if self.patch else self.size
        budget = f"{self.steps} steps at batch {self.batch}" + (" of {}x{}".format(*shape) if shape else "")
        origin = f"warm-started from {last_part(self.start)}" if self.start else "from scratch"
        network = "".join(f", {key} {value}" for key, value in self.shape.items())
        return f"{self.objective} on {data}, {budget}, {origin}{network}"
