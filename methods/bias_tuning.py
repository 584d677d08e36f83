"""AdaptNet's loss and answer, moving the backbone's biases."""

from typing import Any

from pydantic import NonNegativeFloat
from torch import nn

import bench


@bench.register("bias_tuning")
class BiasTuning(bench.Recorrupted):
    label = "Bias tuning"
    search_space = {"lr": (3e-5, 1e-4, 3e-4, 1e-3, 3e-3), **bench.Recorrupted.search_space}

    lr: NonNegativeFloat = 3e-4

    def network(self, model: Any, problem: bench.Problem) -> nn.Module:
        return problem.copy(model, lambda name: name.endswith("bias"), if_used=True)
