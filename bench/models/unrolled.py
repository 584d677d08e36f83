"""The unrolled proximal-gradient backbone of DDSSL, MetaCS and AdaptNet."""

import inspect
import math
from collections.abc import Callable, Iterable
from numbers import Real
from typing import Any

import torch
from torch import Tensor, nn

from bench.errors import UsageError
from bench.models.network import Network
from bench.models.stack import ConvStack
from bench.physics.base import Physics
from bench.physics.linear import Map, per_image

USUAL_NOISE = 0.1  # the level at which a network that is told the noise sees images as they are
NOISE_FLOOR = 0.01  # lower levels all look much alike to it


class Stage(nn.Module):
    """One round of an unrolled network: a gradient step ``z = x - step * gradient(x)``, then ``z + cnn(z)``."""

    per_image = True

    def __init__(self, cnn: ConvStack, step: float) -> None:
        super().__init__()
        self.step = nn.Parameter(torch.full((1,), step))
        self.cnn = cnn

    def forward(self, x: Tensor, gradient: Map, residual: Map | None = None) -> Tensor:
        """``residual`` stands in for ``cnn``."""
        z = x - per_image(self.step) * gradient(x)
        return z + (residual or self.cnn)(z)


def stages_of(model: Any) -> list[Stage]:
    """The stages of a network that lets others run in their place, as ``model(y, physics, stages=...)``; or none."""
    stages = getattr(model, "stages", None)
    replaceable = isinstance(stages, nn.ModuleList) and "stages" in inspect.signature(model.forward).parameters
    return list(model.stages) if replaceable and all(isinstance(stage, Stage) for stage in model.stages) else []


def _noise_unit(physics: Physics) -> float:
    """The unit in which the noise of this scan has about the usual level."""
    sigma = getattr(physics, "sigma", None)
    if physics.modality != "mri" or not isinstance(sigma, Real):
        raise UsageError(f"a network with told_noise is for MRI at one noise level, not for {type(physics).__name__}")
    return math.hypot(sigma, NOISE_FLOOR) / math.hypot(USUAL_NOISE, NOISE_FLOOR)


class Unrolled(Network):
    """Unshared stages from the physics' starting image. Each has nine convolutions, the middle six with a ReLU.

    With ``told_noise`` it divides the scan by a unit that follows the physics' noise level, and multiplies its answer
    by it. That adds no parameter, and whatever runs in place of a stage works in the same unit.
    """

    role = "backbone"

    def __init__(self, stages: int = 12, width: int = 32, told_noise: bool = False) -> None:
        super().__init__(stages=stages, width=width)
        self.told_noise = told_noise
        if told_noise:  # only then, so that earlier releases can read every other checkpoint
            self.shape["told_noise"] = True
        self.stages: Any = nn.ModuleList(
            Stage(ConvStack([1, *[width] * 8, 1], relu=range(1, 7)), 0.5) for _ in range(stages)
        )

    def forward(
        self, y: Tensor, physics: Physics, stages: Iterable[Callable[[Tensor, Map], Tensor]] | None = None
    ) -> Tensor:
        """``stages`` run in place of its own. That is where a method attaches what it adds."""
        stages = self.stages if stages is None else stages
        if not self.told_noise:
            return self._unroll(y, physics, stages)
        unit = _noise_unit(physics)
        return unit * self._unroll(y / unit, physics, stages)

    @staticmethod
    def _unroll(y: Tensor, physics: Physics, stages: Iterable[Callable[[Tensor, Map], Tensor]]) -> Tensor:
        x, gradient = physics.start(y), physics.gradient(y)
        for stage in stages:
            x = stage(x, gradient)
        return x

    def last_layers(self) -> list[nn.Module]:
        return [stage.cnn.convs[-1] for stage in self.stages]
