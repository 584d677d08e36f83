"""AdaptNet's loss and answer, moving all weights of the backbone."""

from typing import Any

from pydantic import NonNegativeFloat
from torch import nn

import bench


@bench.register("full_tuning")
class FullTuning(bench.Recorrupted):
    label = "Full tuning"
    search_space = {"lr": (3e-6, 1e-5, 3e-5, 1e-4, 3e-4), **bench.Recorrupted.search_space}

    lr: NonNegativeFloat = 3e-5

    def network(self, model: Any, problem: bench.Problem) -> nn.Module:
        return problem.copy(model, lambda name: True, if_used=True)
