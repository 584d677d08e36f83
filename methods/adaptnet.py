"""AdaptNet: small linear blocks after each stage of a frozen unrolled network.

Source: Zhao, Zhang and Ji, "Test-Time Model Adaptation for Image Reconstruction Using Self-supervised Adaptive Layers".
After each stage, and once more at the end, a block takes a gradient step and adds ``conv(conv(x))``, with two
one-channel 3x3 filters. Only the blocks move, under `bench.Recorrupted`'s loss. The variants:

``paper``     As printed: steps start at 0.5, alpha is 1, and the answer has as many terms as there were steps. The text
              starts both filters at zero, where neither has a gradient, so the first starts as a delta. The null loss's
              weight and scale are not printed; they are ``tuned``'s.
``tuned``     Steps start at 0, so the adapted network starts as the frozen one; alpha is 0.3.
``released``  The authors' script; see `AdaptNet._as_released`.
"""

import math
from typing import Any, Literal

import pydantic
import torch
from pydantic import PositiveInt
from torch import Tensor, nn

import bench


class Blocks(nn.Module):
    """``backbone`` with a block after each stage, and one at the end."""

    def __init__(self, backbone: Any, layers: int, step: float, delta: bool) -> None:
        super().__init__()
        if not hasattr(backbone, "stages"):
            raise bench.UsageError(f"adaptnet attaches its blocks to stages, and {type(backbone).__name__} has none")
        self.backbone = backbone
        self.blocks: Any = nn.ModuleList(
            bench.Stage(bench.ConvStack([1] * (layers + 1), bias=False, exact=True), step)
            for _ in range(len(backbone.stages) + 1)
        )
        if delta:
            for conv in (conv for block in self.blocks for conv in block.cnn.convs[:-1]):
                nn.init.dirac_(conv.weight)

    def forward(self, y: Tensor, physics: bench.Physics) -> Tensor:
        x, gradient = physics.start(y), physics.gradient(y)
        for stage, block in zip(self.backbone.stages, self.blocks[:-1], strict=True):
            x = block(stage(x, gradient), gradient)
        return self.blocks[-1](x, gradient)


@bench.register("adaptnet")
class AdaptNet(bench.Recorrupted):
    label = "AdaptNet"
    search_space = {"lr": (1e-4, 3e-4, 1e-3, 3e-3), "alpha": (0.3, 0.5, 1.0), "null_weight": (0.0, 0.1, 1.0)}

    variant: Literal["tuned", "paper", "released"] = "tuned"
    layers: PositiveInt = 2

    @pydantic.model_validator(mode="before")
    @classmethod
    def _printed_defaults(cls, options: dict[str, Any]) -> dict[str, Any]:
        return (
            options
            if options.get("variant", "tuned") == "tuned"
            else {"lr": 1e-3, "alpha": 1, "draws": None, **options}
        )

    def network(self, model: Any, problem: bench.Problem) -> nn.Module:
        blocks = Blocks(model, self.layers, 0.5 if self.variant == "paper" else 0.0, delta=True)
        return problem.copy(blocks, lambda name: name.startswith("blocks"))

    def solve(self, model: Any, problem: bench.Problem) -> Tensor:
        return self._as_released(model, problem) if self.variant == "released" else super().solve(model, problem)

    def _as_released(self, model: Any, problem: bench.Problem) -> Tensor:
        """The released script, except that ``y`` is redrawn only under the protocol ``redrawn``.

        A block repeats its stage's step, and only the last step moves. Both filters start at zero and are shaken loose
        by noise. The range loss injects next to nothing. The null loss has uncentred Poisson noise, a fresh ``x*`` at
        each step, and ``I - Re(A^H A)`` for its projection. The answer is the mean of the training outputs.
        """
        y, physics, streams, pixels = problem.y, problem.physics, problem.streams, math.prod(problem.physics.size)
        blocks = Blocks(model, self.layers, 0.5, delta=False)
        for block, stage in zip(blocks.blocks, model.stages, strict=False):
            block.step.copy_(stage.step)
        last_step = f"blocks.{len(model.stages)}.step"
        unadapted = problem.copy(blocks)
        network = problem.copy(blocks, lambda name: name == last_step or (name.startswith("blocks") and "cnn" in name))
        filters = [conv.weight for block in network.blocks for conv in block.cnn.convs]
        total, count = torch.zeros_like(physics.start(y)), y.new_zeros(())

        def loss() -> Tensor:
            with torch.no_grad():
                shakes = streams.normal(y.new_empty(len(y), len(filters), 9))
                for weight, shake in zip(filters, shakes.unbind(1), strict=True):
                    weight.add_(shake.reshape(weight.shape), alpha=1e-10)
                estimate = unadapted(y, physics)
            injected = physics.A(streams.normal(estimate)) * (10 / 255 / math.sqrt(pixels))
            output = network(y + injected, physics)
            total.add_(output.detach())
            count.add_(1)
            rescan = physics.corrupt(physics.A(estimate + streams.poisson(estimate)), streams)
            error = network(rescan, physics) - (estimate - streams.poisson(estimate))
            return physics.misfit(output, y - injected) + 25 / pixels * bench.losses.energy(
                error - physics.normal(error)
            )

        def answer() -> Tensor:
            return total / count if count else unadapted(y, physics)

        problem.fit(network, loss, steps=self.steps, lr=self.lr, preview=answer)
        return answer()
