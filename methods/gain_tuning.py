"""AdaptNet's loss and answer, moving one multiplier a channel (Mohan et al. 2021)."""

from typing import Any

from pydantic import NonNegativeFloat
from torch import nn

import bench


@bench.register("gain_tuning")
class GainTuning(bench.Recorrupted):
    label = "Gain tuning"
    search_space = {"lr": (1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2), **bench.Recorrupted.search_space}

    lr: NonNegativeFloat = 3e-4

    def network(self, model: Any, problem: bench.Problem) -> nn.Module:
        return problem.copy(model, lambda name: name.endswith("gain"), gains=True, if_used=True)
