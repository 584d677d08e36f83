"""DDSSL: all weights move under a dual-domain self-supervised loss; then one plain pass.

Source: Quan, Qin, Pang and Ji, "Dual-Domain Self-supervised Learning and Model Adaption for Deep Compressive Imaging",
ECCV 2022. The loss is `bench.losses.dual_domain_loss`. Departures: the released script never resets the weights between
images and draws its signs from {0, 1}; here each image starts afresh and signs are -1 or +1. Its own weights are the
supervised backbone trained further with this loss, where the source trains from scratch with no clean image.
"""

from collections.abc import Mapping
from typing import Any

from pydantic import NonNegativeFloat, NonNegativeInt
from torch import Tensor, nn

import bench


@bench.register("ddssl")
class DDSSL(bench.FittedMethod):
    label = "DDSSL"
    reuses_steps = True
    full_budget = 200
    recipe = {"objective": "ddssl", "steps": 60_000, "batch": 1}  # 200 epochs of 300 images
    search_space = {"lr": (1e-7, 3e-7, 1e-6, 3e-6, 1e-5, 3e-5, 1e-4), "image_weight": (0.03, 0.1, 0.3)}

    variant: bench.Variant = "tuned"
    steps: NonNegativeInt = 200
    lr: NonNegativeFloat = 1e-4
    image_weight: NonNegativeFloat = 0.1
    own_weights: bool = True

    def own_training(self) -> Mapping[str, Any] | None:
        return {"objective": "ddssl", "steps": 300, "batch": 1, "lr": 2e-5} if self.own_weights else None

    def network(self, model: Any, problem: bench.Problem) -> nn.Module:
        return problem.copy(model, lambda name: True, if_used=True)

    def learn(self, network: nn.Module, model: Any, problem: bench.Problem) -> None:
        def loss() -> Tensor:
            y, physics = problem.y, problem.physics
            return bench.losses.dual_domain_loss(network, y, physics, problem.streams, self.image_weight)

        problem.fit(network, loss, steps=self.steps, lr=self.lr)
