"""AdaptNet: small linear blocks after each stage of a frozen unrolled network.

Source: Zhao, Zhang and Ji, "Test-Time Model Adaptation for Image Reconstruction Using Self-supervised Adaptive Layers".
After each stage, and once more at the end, a block takes a gradient step and adds ``conv(conv(x))``, with two
one-channel 3x3 filters. Only the blocks move, under `bench.Recorrupted`'s loss. The variants:

``paper``     As printed: steps start at 0.5, alpha is 1, and the answer has as many terms as there were steps. The text
              starts both filters at zero, where neither has a gradient, so the first starts as a delta. The null loss's
              weight and scale are not printed; they are 0.1 and 300 here.
``tuned``     Steps start at 0, so the adapted network starts as the frozen one; the rest is from ``bench tune``.
``released``  The authors' script; see `AdaptNet._as_released`.
"""

import functools
import math
from contextlib import ExitStack
from typing import Any, Literal

import pydantic
import torch
from pydantic import PositiveInt
from torch import Tensor, nn

import bench

PRINTED = {"lr": 1e-3, "alpha": 1, "null_weight": 0.1, "photons": 300, "draws": None}


def make_blocks(count: int, widths: list[int], step: float, delta: bool) -> Any:
    blocks = [bench.Stage(bench.ConvStack(widths, bias=False, exact=True), step) for _ in range(count)]
    if delta:
        for conv in (conv for block in blocks for conv in block.cnn.convs[:-1]):
            nn.init.dirac_(conv.weight)
    return nn.ModuleList(blocks)


class Staged(nn.Module):
    """The unrolled backbone with a block after each stage, and one at the end."""

    def __init__(self, backbone: Any, blocks: Any) -> None:
        super().__init__()
        self.backbone, self.blocks = backbone, blocks

    def forward(self, y: Tensor, physics: bench.Physics) -> Tensor:
        x, gradient = physics.start(y), physics.gradient(y)
        for stage, block in zip(self.backbone.stages, self.blocks[:-1], strict=True):
            x = block(stage(x, gradient), gradient)
        return self.blocks[-1](x, gradient)


class Attached(Staged):
    """Any network with a block after each call of the named modules, and one at the end."""

    def __init__(self, backbone: nn.Module, blocks: Any, names: list[str]) -> None:
        super().__init__(backbone, blocks)
        self.names = names

    def forward(self, y: Tensor, physics: bench.Physics) -> Tensor:
        gradient, shape = physics.gradient(y), (len(y), physics.channels, *physics.size)

        def after(name: str, block: nn.Module, module: nn.Module, inputs: Any, output: Any) -> Tensor:
            if getattr(output, "shape", None) != shape:
                raise bench.UsageError(f"adaptnet cannot attach to {name}: its output is not an image of shape {shape}")
            return block(output, gradient)

        with ExitStack() as hooks:
            for name, block in zip(self.names, self.blocks[:-1], strict=True):
                hook = functools.partial(after, name, block)
                hooks.enter_context(self.backbone.get_submodule(name).register_forward_hook(hook))
            return self.blocks[-1](self.backbone(y, physics), gradient)


@bench.register("adaptnet")
class AdaptNet(bench.Recorrupted):
    label = "AdaptNet"
    settling_steps = 100  # at the tuned rate the first steps overshoot by several decibels
    search_space = {"lr": (3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2), **bench.Recorrupted.search_space}

    variant: Literal["tuned", "paper", "released"] = "tuned"
    layers: PositiveInt = 2
    attach: list[str] | None = None  # for a network of your own: the modules whose outputs get a block

    @pydantic.model_validator(mode="before")
    @classmethod
    def _printed_defaults(cls, options: dict[str, Any]) -> dict[str, Any]:
        return options if options.get("variant", "tuned") == "tuned" else PRINTED | options

    def network(self, model: Any, problem: bench.Problem) -> nn.Module:
        network = self._with_blocks(model, problem, 0.5 if self.variant == "paper" else 0.0, delta=True)
        return problem.copy(network, lambda name: name.startswith("blocks"))

    def _with_blocks(self, model: Any, problem: bench.Problem, step: float, delta: bool) -> Staged:
        widths = [problem.physics.channels] * (self.layers + 1)
        if self.attach is None and getattr(model, "role", None) == "backbone":
            return Staged(model, make_blocks(len(model.stages) + 1, widths, step, delta))
        names = [name for name, _ in model.named_modules() if name]
        if self.attach is None or not set(self.attach) <= set(names) or self.variant == "released":
            raise bench.UsageError(
                f"on {type(model).__name__}, adaptnet needs the variant tuned or paper, and attach=[...]: the modules "
                f"whose outputs are images, from: {', '.join(names[:40])}"
            )
        return Attached(model, make_blocks(len(self.attach) + 1, widths, step, delta), self.attach)

    def solve(self, model: Any, problem: bench.Problem) -> Tensor:
        return self._as_released(model, problem) if self.variant == "released" else super().solve(model, problem)

    def _as_released(self, model: Any, problem: bench.Problem) -> Tensor:
        """The released script, except that ``y`` is redrawn only under the protocol ``redrawn``.

        A block repeats its stage's step, and only the last step moves. Both filters start at zero and are shaken loose
        by noise. The range loss injects next to nothing. The null loss has uncentred Poisson noise, a fresh ``x*`` at
        each step, and ``I - Re(A^H A)`` for its projection. The answer is the mean of the training outputs.
        """
        y, physics, streams, pixels = problem.y, problem.physics, problem.streams, math.prod(problem.physics.size)
        blocks = self._with_blocks(model, problem, 0.5, delta=False)
        for block, stage in zip(blocks.blocks, model.stages, strict=False):
            block.step.copy_(stage.step)
        last_step = f"blocks.{len(model.stages)}.step"
        unadapted = problem.copy(blocks)
        network = problem.copy(blocks, lambda name: name == last_step or (name.startswith("blocks") and "cnn" in name))
        filters = [conv.weight for block in network.blocks for conv in block.cnn.convs]
        estimate = unadapted(y, physics)
        total, count = torch.zeros_like(estimate), y.new_zeros(())

        def loss() -> Tensor:
            with torch.no_grad():
                shakes = streams.normal(y.new_empty(len(y), len(filters), 9))
                for weight, shake in zip(filters, shakes.unbind(1), strict=True):
                    weight.add_(shake.reshape(weight.shape), alpha=1e-10)
                if problem.redrawn:
                    estimate.copy_(unadapted(y, physics))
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
