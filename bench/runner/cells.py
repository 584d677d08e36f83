"""A cell: one method on one acquisition, for some images."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bench.runner.acquisitions import Acquisition
from bench.runner.columns import Column
from bench.runner.config import Grid
from bench.runner.truths import Truth
from bench.runner.weights import Weights


@dataclass(frozen=True)
class Cell:
    part: str
    grid: Grid
    acquisition: Acquisition
    backbone: str
    column: Column
    weights: Weights | None
    protocol: str
    seed: int
    truths: list[Truth]

    @property
    def steps(self) -> int:
        return self.column.method.planned_steps(self.protocol == "redrawn")

    @property
    def ready(self) -> bool:
        """Whether it has the weights that it needs."""
        return self.weights is None or self.weights.ready

    @property
    def is_grouped(self) -> bool:
        return self.column.group_by != "image"

    def groups(self) -> list[list[int]]:
        """The places in ``truths`` of the images that are fitted together. Images of different shapes never are."""
        members = defaultdict(list)
        for place, truth in enumerate(self.truths):
            owner = {"image": place, "subject": truth.sample.subject, "dataset": None}[self.column.group_by]
            members[owner, truth.shape].append(place)
        return list(members.values())

    def cost(self, truths: Sequence[Truth]) -> float:
        """Pixels times network passes, roughly."""
        return sum(math.prod(truth.matrix) for truth in truths) * (4 * self.steps + 2)
