"""AdaptNet: small linear blocks after each stage of a frozen unrolled network.

Source: Zhao, Zhang and Ji, "Test-Time Model Adaptation for Image Reconstruction Using Self-supervised Adaptive Layers".
After each stage, and once more at the end, a block takes a gradient step and adds ``conv(conv(x))``, with two
one-channel 3x3 filters. Only the blocks move, under `bench.Recorrupted`'s loss. The variants:

``paper``     As printed: steps start at 0.5, alpha is 1, and the answer has as many terms as there were steps. The text
              starts both filters at zero, where neither has a gradient, so the first starts as a delta. The null loss's
              weight and scale are not printed; they are 0.1 and 300 here.
``tuned``     Steps start at 0, so the adapted network starts as the frozen one; the rest is from ``bench tune``.
``released``  The authors' script; see `AdaptNet._as_released`.

In a network that does not offer its stages, the blocks follow the modules that ``attach`` names. By default these are
its `bench.image_modules`.
"""

import functools
import itertools
import math
from contextlib import ExitStack
from typing import Any, ClassVar, Literal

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


class AfterStages(nn.Module):
    """A network that has `bench.stages_of`, with a block after each stage and one at the end."""

    def __init__(self, backbone: Any, blocks: Any) -> None:
        super().__init__()
        self.backbone, self.blocks = backbone, blocks

    def forward(self, y: Tensor, physics: bench.Physics) -> Tensor:
        *inner, last = self.blocks
        pairs = zip(self.backbone.stages, inner, strict=True)
        return self.backbone(y, physics, stages=[*itertools.chain(*pairs), last])


class AfterModules(nn.Module):
    """Any network, with a block after each of the named modules and one at the end."""

    def __init__(self, backbone: nn.Module, blocks: Any, names: list[str]) -> None:
        super().__init__()
        self.backbone, self.blocks, self.names = backbone, blocks, names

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
            return self.blocks[-1](self.backbone(y, physics.for_network()), gradient)


@bench.register("adaptnet")
class AdaptNet(bench.Recorrupted):
    label = "AdaptNet"
    fits_groups: ClassVar[bool] = True
    reuses_steps = True
    settling_steps = 100  # at the tuned rate the first steps overshoot by several decibels
    search_space = {"lr": (3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2), **bench.Recorrupted.search_space}

    variant: Literal["tuned", "paper", "released"] = "tuned"
    layers: PositiveInt = 2
    attach: list[str] | None = None  # for a network of your own: the modules whose outputs get a block

    @pydantic.model_validator(mode="before")
    @classmethod
    def _printed_defaults(cls, options: dict[str, Any]) -> dict[str, Any]:
        return options if options.get("variant", "tuned") == "tuned" else PRINTED | options

    def can_fit_groups(self) -> bool:
        """As released, the answer is a mean of one image's training outputs, so each image is adapted alone."""
        return self.fits_groups and self.variant != "released"

    def network(self, model: Any, problem: bench.Problem) -> nn.Module:
        step, stages = 0.5 if self.variant == "paper" else 0.0, bench.stages_of(model)
        network: nn.Module
        if stages and self.attach is None:
            network = AfterStages(model, self._blocks(len(stages), problem, step, delta=True))
        else:
            names = self._places(model, problem)
            network = AfterModules(model, self._blocks(len(names), problem, step, delta=True), names)
        return problem.copy(network, lambda name: name.startswith("blocks"))

    def _blocks(self, places: int, problem: bench.Problem, step: float, delta: bool) -> Any:
        return make_blocks(places + 1, [problem.physics.channels] * (self.layers + 1), step, delta)

    def _places(self, model: nn.Module, problem: bench.Problem) -> list[str]:
        if self.attach is None:
            return bench.image_modules(model, problem.y, problem.physics)
        names = [name for name, _ in model.named_modules() if name]
        if not set(self.attach) <= set(names):
            raise bench.UsageError(
                f"attach={self.attach}: name modules of {type(model).__name__} whose outputs are images, "
                f"from: {', '.join(names[:40])}"
            )
        return self.attach

    def solve(self, model: Any, problem: bench.Problem) -> Tensor | bench.Result:
        return self._as_released(model, problem) if self.variant == "released" else super().solve(model, problem)

    def _as_released(self, model: Any, problem: bench.Problem) -> Tensor:
        """The released script, except that ``y`` is redrawn only under the protocol ``redrawn``.

        A block repeats its stage's step, and only the last step moves. Both filters start at zero and are shaken loose
        by noise. The range loss injects next to nothing. The null loss has uncentred Poisson noise, a fresh ``x*`` at
        each step, and ``I - Re(A^H A)`` for its projection. The answer is the mean of the training outputs.
        """
        y, physics, streams, pixels = problem.y, problem.physics, problem.streams, math.prod(problem.physics.size)
        stages = bench.stages_of(model)
        if not stages or self.attach is not None:
            raise bench.UsageError(f"on {type(model).__name__} or with attach, adaptnet has no variant released")
        blocks = AfterStages(model, self._blocks(len(stages), problem, 0.5, delta=False))
        for block, stage in zip(blocks.blocks, stages, strict=False):
            block.step.copy_(stage.step)
        last_step = f"blocks.{len(stages)}.step"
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
