"""The keys of a suite. docs/suites.md describes them."""

from typing import Annotated, Any, Literal, TypeVar

import pydantic
from pydantic import BeforeValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from bench.data.cards import Split
from bench.errors import Settings
from bench.reporting.layout import Layout
from bench.training.recipe import Ratio, Side

T = TypeVar("T")
TRIALS = "Trials"  # the title of the runs that `bench tune` makes


def listed(value: Any) -> Any:
    """One value stands for a list of one, and a repeated value counts once."""
    values = value if isinstance(value, list) else [value]
    return [item for index, item in enumerate(values) if item not in values[:index]]


Figure = Literal["curves", "panel", "spectrum", "averaged", "cost"]
Swept = Annotated[list[T], BeforeValidator(listed), Field(min_length=1)]


class Entry(Settings):
    """A column. ``weights`` replaces the sweep's backbone or denoiser; ``oracle`` reports the step of best PSNR."""

    name: str
    label: str | None = None
    options: dict[str, Any] = {}
    weights: str | None = None
    oracle: bool = False

    @pydantic.model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value


class Grid(Settings):
    """One product of settings and methods."""

    physics: Literal["mri", "ct"] = "mri"
    datasets: Swept[str] = ["sample"]
    masks: Swept[str] = ["gaussian"]
    ratios: Swept[Ratio] = [0.25]
    noise: Swept[NonNegativeFloat] = [0.1]
    views: Swept[PositiveInt] = [50]
    backbones: Swept[str] = ["brain_noisy"]
    methods: Swept[Entry]
    protocols: Swept[Literal["single", "redrawn"]] = ["single"]
    seeds: Swept[int] = [0]

    split: Split = "test"
    samples: PositiveInt | None = None
    size: tuple[Side, Side] | None = None
    noise_model: Literal["complex", "real"] = "complex"
    coils: PositiveInt = 1
    projector: Literal["sparse", "torch_radon"] = "sparse"
    denoiser: str = "prior_natural"
    steps: NonNegativeInt | None = None
    step_limit: NonNegativeInt | None = None
    budgets: dict[str, PositiveInt] = {}
    tuned: str | None = None
    method: dict[str, dict[str, Any]] = {}
    models: dict[str, dict[str, Any]] = {}
    training: dict[str, Any] = {}
    keep_shipped: bool = False


class Whole(Settings):
    """The keys that hold for a whole run."""

    title: str = ""
    tables: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")], Layout] = {}
    figures: Annotated[list[Figure], BeforeValidator(listed)] = ["curves", "panel"]
    only: Annotated[list[str], BeforeValidator(listed)] = []
    leave_out: Annotated[list[str], BeforeValidator(listed)] = []
    plugins: Annotated[list[str], BeforeValidator(listed)] = []
    device: str = "auto"
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    add_plugins: bool = False
    train: bool = True
    store: str | None = None
    launcher: Literal["local", "slurm"] = "local"
    workers: PositiveInt | None = None
    slurm: dict[str, Any] = {}


class Config(Whole):
    """A suite at one scale, with its overrides applied."""

    suite: str
    scale: Literal["quick", "reference", "full"]
    parts: dict[str, Grid]
