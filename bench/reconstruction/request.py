"""The keys of `bench.reconstruct`."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, NonNegativeFloat, NonNegativeInt, PositiveFloat

from bench.errors import UsageError
from bench.limits import Side, Steps
from bench.runner.config import listed
from bench.settings import Settings

SINOGRAM_KEYS = ("size", "angles", "centre", "counts", "flat", "dark", "projector", "fit")


class Request(Settings):
    """docs/reconstruct.md describes the keys."""

    method: str = "auto"
    options: dict[str, Any] = {}
    steps: Steps | None = None
    backbone: str | dict[str, Any] | None = None
    axes: str | None = None
    slices: tuple[NonNegativeInt, NonNegativeInt] | None = None
    noise: NonNegativeFloat | None = None
    scale: PositiveFloat | None = None
    size: Side | None = None
    angles: float | list[float] | str | None = None
    centre: float | None = None
    counts: bool | None = None
    flat: float | str | None = None
    dark: float | str | None = None
    projector: Literal["auto", "sparse", "fourier"] = "auto"
    fit: Literal["volume", "slice"] = "volume"
    plugins: Annotated[list[str], BeforeValidator(listed)] = []
    device: str = "auto"
    precision: Literal["auto", "fp32", "bf16"] = "auto"

    @property
    def first_slice(self) -> int:
        return self.slices[0] if self.slices else 0

    def chosen(self, count: int) -> slice:
        """The slices that are wanted of a file with ``count`` of them."""
        first, last = self.slices or (0, count - 1)
        if not first <= last < count:
            raise UsageError(f"slices=[{first},{last}]: pass the first and the last, from 0 to {count - 1}")
        return slice(first, last + 1)
