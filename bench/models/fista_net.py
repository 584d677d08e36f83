"""FISTA-Net: unrolled FISTA whose stages share one learned transform and its learned inverse."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.models.network import Network
from bench.models.stack import ConvStack
from bench.physics.base import Physics


class FISTANet(Network):
    """Each stage: a gradient step, ``x = r + G(inverse(soft(transform(D r))))``, and momentum."""

    role = "fista_net"

    def __init__(self, stages: int = 7, width: int = 32) -> None:
        super().__init__(stages=stages, width=width)
        self.lift, self.lower = ConvStack([1, width]), ConvStack([width, 1])
        self.transform, self.inverse = (ConvStack([width] * 5, relu=range(3), bias=False) for _ in range(2))
        self.slopes = nn.Parameter(torch.tensor([0.2, 0.5, 0.5]))
        self.offsets = nn.Parameter(torch.tensor([0.1, -4.0, 0.0]))

    def schedules(self) -> tuple[Tensor, Tensor, Tensor]:
        """By stage: the step and the threshold, which never rise, and the momentum, which rises from 0 toward 1."""
        ramps = self.slopes.abs()[:, None] * torch.arange(self.shape["stages"], device=self.slopes.device)
        step, threshold = F.softplus(self.offsets[:2, None] - ramps[:2])
        growth = F.softplus(self.offsets[2] + ramps[2])
        return step, threshold, 1 - growth[0] / growth

    def unroll(self, y: Tensor, physics: Physics) -> tuple[Tensor, list[tuple[Tensor, Tensor]]]:
        """The answer, and each stage's features before and after the transform."""
        gradient, features = physics.gradient(y), []
        x = ahead = physics.start(y)
        for step, threshold, momentum in zip(*self.schedules(), strict=True):
            r = ahead - step * gradient(ahead)
            code = self.transform(lifted := self.lift(r))
            previous, x = x, r + self.lower(self.inverse(code - code.clamp(-threshold, threshold)))
            ahead = x + momentum * (x - previous)
            features.append((lifted, code))
        return x, features

    def forward(self, y: Tensor, physics: Physics) -> Tensor:
        return self.unroll(y, physics)[0]

    def last_layers(self) -> list[nn.Module]:
        return [self.lower]
