"""The keys of `bench.reconstruct`."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from bench.errors import UsageError
from bench.limits import Coils, Side, Steps
from bench.runner.config import listed
from bench.settings import Settings

SINOGRAM_KEYS = ("size", "angles", "centre", "counts", "flat", "dark", "projector")
KSPACE_KEYS = ("maps", "sets", "coils", "complex", "keep_samples", "shift", "coil_images", "select")

Counter = Literal["contrast", "phase", "repetition", "set", "encoding", "slice"]


def _first_and_last(slices: Any) -> Any:
    return (slices, slices) if isinstance(slices, int) else slices


class Request(Settings):
    """docs/reconstruct.md describes the keys."""

    method: str | None = None
    options: dict[str, Any] = {}
    steps: Steps | None = None
    backbone: str | dict[str, Any] | None = None
    axes: str | None = None
    slices: Annotated[tuple[NonNegativeInt, NonNegativeInt] | None, BeforeValidator(_first_and_last)] = None
    noise: NonNegativeFloat | None = None
    scale: PositiveFloat | None = None
    state: str | None = None
    save_state: str | None = None
    maps: str | None = None
    sets: Literal[1, 2] | None = None
    coils: Coils | None = None
    complex: bool = False
    keep_samples: bool = True
    shift: Annotated[str, Field(pattern="^(none|[xhw]{1,3})$")] | None = None
    coil_images: bool | None = None
    select: dict[Counter, NonNegativeInt] = {}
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

    def refuse(self, names: Iterable[str], reason: str) -> None:
        """Refuse whichever of these keys was given."""
        for name in names:
            if getattr(self, name) != Request.model_fields[name].default:
                raise UsageError(f"{name}= {reason}")

    def chosen(self, count: int) -> slice:
        """The slices that are wanted of a file with ``count`` of them."""
        first, last = self.slices or (0, count - 1)
        if not first <= last < count:
            raise UsageError(f"slices=[{first},{last}]: pass the first and the last, from 0 to {count - 1}")
        return slice(first, last + 1)
