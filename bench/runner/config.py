"""The keys of a suite. docs/suites.md describes them."""

import math
from collections.abc import Sized
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import BeforeValidator, Field, PositiveInt

from bench import limits
from bench.data.cards import Split
from bench.recipe import Ratio
from bench.reporting.layout import Layout
from bench.settings import Settings

TRIALS = "Trials"  # the title of the runs that `bench tune` makes


def listed(value: Any) -> Any:
    """One value stands for a list of one, and a repeated value counts once."""
    values = value if isinstance(value, list) else [value]
    limits.check(len(values), limits.MOST_LISTED, "values in one list")
    return [item for index, item in enumerate(values) if item not in values[:index]]


Figure = Literal["curves", "panel", "spectrum", "averaged", "cost"]
type Swept[T] = Annotated[list[T], BeforeValidator(listed), Field(min_length=1)]
GroupBy = Literal["image", "subject", "dataset"]
Backbone = str | dict[str, Any]  # a name, a checkpoint, FILE.py:FUNCTION, or a Hydra _target_ with its arguments


class Entry(Settings):
    """A column. ``weights`` replaces the sweep's backbone or denoiser; ``oracle`` reports the step of best PSNR."""

    name: str
    label: str | None = None
    options: dict[str, Any] = {}
    weights: Backbone | None = None
    oracle: bool = False
    group_by: GroupBy | None = None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value


class Grid(Settings):
    """One product of settings and methods."""

    physics: Literal["mri", "ct"] = "mri"
    kspace: Literal["simulated", "measured"] = "simulated"
    datasets: Swept[str] = ["sample"]
    masks: Swept[str] = ["gaussian"]
    ratios: Swept[Ratio] = [0.25]
    noise: Swept[limits.Noise] = [0.1]
    views: Swept[limits.Views] = [50]
    backbones: Annotated[list[Backbone], BeforeValidator(listed)] = ["brain_noisy"]
    methods: Swept[Entry]
    protocols: Swept[Literal["single", "redrawn"]] = ["single"]
    seeds: Swept[limits.Seed] = [0]

    split: Split = "test"
    samples: PositiveInt | None = None
    group_by: GroupBy = "image"
    size: tuple[limits.Side, limits.Side] | None = None
    quarter: bool = False
    noise_model: Literal["complex", "real"] = "complex"
    coils: limits.Coils = 1
    prepare: bool = True
    scans: Literal["all", "single_coil", "multi_coil"] = "all"
    projector: Literal["auto", "sparse", "fourier", "torch_radon"] = "auto"
    denoiser: str = "prior_natural"
    steps: limits.Steps | None = None
    step_limit: limits.Steps | None = None
    budgets: dict[str, limits.Budget] = {}
    tuned: str | None = None
    method: dict[str, dict[str, Any]] = {}
    models: dict[str, dict[str, Any]] = {}
    training: dict[str, Any] = {}
    keep_shipped: bool = False

    @pydantic.model_validator(mode="before")
    @classmethod
    def _defaults_for_measured_kspace(cls, values: Any) -> Any:
        """It has noise of its own, and needs the backbone for complex images."""
        return {"noise": [0], "backbones": ["general"]} | values if values.get("kspace") == "measured" else values

    @pydantic.model_validator(mode="after")
    def _nothing_simulated_on_measured_kspace(self) -> Self:
        simulating = {
            "physics=ct": self.physics == "ct",
            "size": self.size is not None,
            "quarter": self.quarter,
            "coils": self.coils > 1,
            "noise": any(self.noise),
            "the protocol redrawn": "redrawn" in self.protocols,
        }
        for what, is_asked in simulating.items():
            if self.is_raw and is_asked:
                raise ValueError(f"{what} is for simulated scans, and measured k-space is taken as it is; leave it out")
        if not self.is_raw and (not self.prepare or self.scans != "all"):
            raise ValueError("prepare and scans are for measured k-space, and these scans are simulated")
        return self

    @property
    def is_raw(self) -> bool:
        return self.kspace == "measured"

    def cell_count(self) -> int:
        """The size of the sweep, found without listing it."""
        scanning = [self.views] if self.physics == "ct" else [self.masks, self.ratios]
        lists: list[Sized] = [self.datasets, *scanning, self.noise, self.protocols, self.seeds]
        columns = sum(self.option_count(entry.name) for entry in self.methods)
        return math.prod(map(len, lists)) * max(1, len(self.backbones)) * columns

    def option_count(self, method: str) -> int:
        """How many settings of a method ``method.NAME.KEY`` sweeps."""
        return math.prod(len(value) for value in self.method.get(method, {}).values() if isinstance(value, list))


class RunKeys(Settings):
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
    workers: limits.Workers | None = None
    slurm: dict[str, Any] = {}


class Config(RunKeys):
    """A suite at one scale, with its overrides applied."""

    suite: str
    scale: Literal["quick", "reference", "full"]
    parts: dict[str, Grid]
