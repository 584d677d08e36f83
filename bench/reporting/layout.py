"""How a suite lays out a table."""

from typing import Literal, Self

import pydantic

from bench.reporting.conventions import AVAILABLE, Convention, MetricName
from bench.settings import Settings

# `sampling` is the mask, or for CT the views; `level` is the ratio, or for CT the dose.
Dimension = Literal["dataset", "subject", "size", "sampling", "level", "noise", "backbone", "label"]


class Layout(Settings):
    """Any dimension that still varies within a cell is added to ``rows``: only images and seeds are averaged over."""

    caption: str = ""
    parts: list[str] = []
    rows: list[Dimension] = ["sampling", "level"]
    columns: list[Dimension] = pydantic.Field(["label"], min_length=1)
    ssim: bool = True
    metrics: list[MetricName] = []  # in place of PSNR and SSIM
    convention: Convention = "image"
    sd: bool = False  # print each mean with its standard deviation
    tests: bool = False  # add paired tests of each method against one rival
    against: str | None = None  # that rival's label; by default, the frozen model
    ties: bool = False  # mark the methods that cannot be told from the best
    summary: bool = False  # add each method's gain by part and over all parts
    matched: str | None = None  # the label of a model trained for each setting; it is a yardstick, and not ranked
    extras: list[Literal["parameters", "seconds", "gain"]] = []
    published: list[str] = []  # the paper's methods whose figures always stand beside ours

    @pydantic.model_validator(mode="after")
    def _distinct(self) -> Self:
        if not self.rows or len({*self.rows, *self.columns}) < len(self.rows) + len(self.columns):
            raise ValueError("a table needs rows, and may name each dimension once")
        return self

    @pydantic.model_validator(mode="after")
    def _one_convention(self) -> Self:
        if not set(self.metrics) <= set(available := AVAILABLE[self.convention]):
            raise ValueError(f"the convention {self.convention} has only the metrics {', '.join(available)}")
        return self

    @property
    def shown_metrics(self) -> list[str]:
        usual = ["psnr", "ssim"] if self.ssim else ["psnr"]
        return list(dict.fromkeys(self.metrics or usual))
