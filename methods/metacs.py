"""MetaCS-style: meta-learned weights whose biases move under iSURE; the answer is a mean over recorrupted inputs.

Source: Qin, Quan, Pang and Ji, "Ground-Truth Free Meta-Learning for Deep Compressive Sampling", CVPR 2023. This is a
re-implementation from its abstract, not checked against its code. The loss is `bench.losses.anchored_loss`. Its own
weights are the supervised backbone trained further by first-order MAML on measurements alone; from any other weights it
is only bias tuning.
"""

from collections.abc import Mapping
from typing import Any

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor, nn

import bench


@bench.register("metacs")
class MetaCS(bench.FittedMethod):
    label = "MetaCS"
    reuses_steps = True
    full_budget = 200
    recipe = {"objective": "metacs", "steps": 60_000, "batch": 1}  # 200 epochs of 300 images
    search_space = {"lr": (1e-5, 3e-5, 1e-4, 3e-4, 1e-3), "null_weight": (0.01, 0.1, 1.0, 10.0)}

    steps: NonNegativeInt = 200
    lr: NonNegativeFloat = 1e-4
    null_weight: NonNegativeFloat = 1.0
    draws: PositiveInt = 16
    own_weights: bool = True

    def own_training(self) -> Mapping[str, Any] | None:
        return {"objective": "metacs", "steps": 200, "batch": 1, "lr": 2e-5} if self.own_weights else None

    def network(self, model: Any, problem: bench.Problem) -> nn.Module:
        return problem.copy(model, lambda name: name.endswith("bias"), if_used=True)

    def learn(self, network: nn.Module, model: Any, problem: bench.Problem) -> None:
        y, physics, streams = problem.y, problem.physics, problem.streams
        unadapted = self.network(model, problem)
        anchor = problem.per_slice(lambda: unadapted(y, physics))

        def loss() -> Tensor:
            return bench.losses.anchored_loss(network, y, anchor, physics, streams, self.null_weight)

        problem.fit(network, loss, steps=self.steps, lr=self.lr)

    def answer(self, network: nn.Module, model: Any, problem: bench.Problem) -> Tensor:
        physics, streams = problem.physics, problem.streams
        return problem.average(lambda y: network(physics.recorrupt(y, streams)[0], physics), self.draws)
