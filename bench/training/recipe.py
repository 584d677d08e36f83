"""Everything that determines a trained model."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from bench.errors import Settings

Ratio = Annotated[float, Field(gt=0, le=1)]
Side = Annotated[int, Field(ge=16)]


class Recipe(Settings):
    """The defaults are those of ``brain_noisy``. docs/models.md describes the keys."""

    architecture: Literal["unrolled", "dncnn"] = "unrolled"
    shape: dict[str, Any] = {}
    objective: Literal["supervised", "ddssl", "metacs", "denoising"] = "supervised"
    start: str | None = None
    dataset: str = "brain"
    fraction: Ratio = 1
    size: tuple[Side, Side] | None = None
    patch: Side | None = None
    physics: Literal["mri", "ct"] = "mri"
    masks: Annotated[list[str], Field(min_length=1)] = ["gaussian", "radial"]
    ratios: Annotated[list[Ratio], Field(min_length=1)] = [1 / 5, 1 / 4, 1 / 3]
    noise: Annotated[list[NonNegativeFloat], Field(min_length=1)] = [0.1]
    noise_model: Literal["complex", "real"] = "complex"
    views: Annotated[list[PositiveInt], Field(min_length=1)] = [50]
    steps: PositiveInt = 3000
    batch: PositiveInt = 8
    lr: PositiveFloat = 1e-3
    seed: int = 0
    version: int = 1  # raised when the loop changes what a recipe means, so that cached models are trained again

    @pydantic.model_validator(mode="after")
    def _objective_fits(self) -> Self:
        if (self.architecture == "dncnn") != (self.objective == "denoising"):
            raise ValueError("architecture=dncnn and objective=denoising go together")
        return self

    def summary(self, images: int | None = None) -> str:
        """The data and the budget, for captions."""
        share = f"{self.fraction:.0%} of " if self.fraction < 1 else ""
        data = f"{share}{Path(self.dataset).name}" + (f", {images} images" if images else "")
        shape = (self.patch, self.patch) if self.patch else self.size
        budget = f"{self.steps} steps at batch {self.batch}" + (" of {}x{}".format(*shape) if shape else "")
        origin = f"warm-started from {self.start}" if self.start else "from scratch"
        return f"{self.objective} on {data}, {budget}, {origin}"
