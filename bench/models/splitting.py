"""ADMM that alternates a TV-regularised inversion with a CNN, and the critic that it is trained against."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.models.network import Network
from bench.models.stack import ConvStack
from bench.physics.base import Physics
from bench.physics.linear import Map
from bench.physics.sparsity import differences, primal_dual

DUAL_STEP = 0.1


def invert(gradient: Map, target: Tensor, tv: Tensor, rho: Tensor, iterations: int) -> Tensor:
    """Approach the minimum of ``|Ax - y|² / 2 + tv |∇x|₁ + rho |x - target|² / 2``."""
    term = differences(tv)
    step = 1 / (1 + rho + DUAL_STEP * term.bound)

    def descend(x: Tensor, pull: Tensor) -> Tensor:
        return x - step * (gradient(x) + rho * (x - target) + pull)

    *_, x = primal_dual(target, descend, [term], DUAL_STEP, iterations)
    return x


class Splitting(Network):
    """Each stage: ``x = invert(z - u)``; ``z = v + cnn(v)`` at ``v = x + u``; ``u = v - z``."""

    role = "splitting"

    def __init__(self, stages: int = 5, width: int = 64, depth: int = 8, iterations: int = 5) -> None:
        super().__init__(stages=stages, width=width, depth=depth, iterations=iterations)
        self.cnns = nn.ModuleList(ConvStack([1, *[width] * (depth - 1), 1], range(depth - 1)) for _ in range(stages))
        self.weights = nn.Parameter(torch.tensor([[-4.0, 0.0]] * stages))  # tv and rho, before a softplus
        self.critic = nn.Sequential(
            *(nn.Conv2d(1, width, 4, 2, 1), nn.LeakyReLU(0.2), nn.Conv2d(width, 2 * width, 4, 2, 1), nn.LeakyReLU(0.2)),
            nn.Conv2d(2 * width, 1, 3),
        )

    def forward(self, y: Tensor, physics: Physics) -> Tensor:
        z, gradient = physics.start(y), physics.gradient(y)
        u = torch.zeros_like(z)
        for cnn, (tv, rho) in zip(self.cnns, F.softplus(self.weights), strict=True):
            v = invert(gradient, z - u, tv, rho, self.shape["iterations"]) + u
            u = -cnn(v)
            z = v - u
        return z

    def last_layers(self) -> list[nn.Module]:
        return [cnn.get_submodule("convs")[-1] for cnn in self.cnns]  # type: ignore[index]
