"""ADMM-Net: unrolled ADMM with learned filters and a learned piecewise-linear function."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.models.network import Network
from bench.physics.base import Physics


def piecewise_linear(u: Tensor, values: Tensor) -> Tensor:
    """Interpolate ``values``, which lie evenly on [-1, 1]. The first and last pieces go on beyond."""
    place = (u + 1) * ((len(values) - 1) / 2)
    piece = place.detach().floor().nan_to_num().clamp(0, len(values) - 2)
    index = piece.long().flatten()
    left, slope = (table.index_select(0, index).view_as(u) for table in (values, values.diff()))
    return left + slope * (place - piece)


class _Stage(nn.Module):
    def __init__(self, width: int, knots: int) -> None:
        super().__init__()
        self.rho, self.eta = nn.Parameter(torch.zeros(1)), nn.Parameter(torch.ones(1))
        self.c1, self.c2 = nn.Conv2d(1, width, 5, padding=2), nn.Conv2d(width, 1, 5, padding=2)
        self.phi = nn.Parameter(torch.linspace(-1, 1, knots).relu())


class ADMMNet(Network):
    """Each stage: ``x = prox(z - u)``; ``z = v - C2 phi(C1 v)`` at ``v = x + u``; ``u += eta (x - z)``."""

    role = "admm_net"

    def __init__(self, stages: int = 10, width: int = 128, knots: int = 101) -> None:
        super().__init__(stages=stages, width=width, knots=knots)
        self.stages = nn.ModuleList(_Stage(width, knots) for _ in range(stages))
        self.rho = nn.Parameter(torch.zeros(1))

    def forward(self, y: Tensor, physics: Physics) -> Tensor:
        z = physics.start(y)
        u = torch.zeros_like(z)
        for stage in self._stages():
            x = physics.proximal(z - u, y, F.softplus(stage.rho))
            v = x + u
            z = v - stage.c2(piecewise_linear(stage.c1(v), stage.phi))
            u = u + stage.eta * (x - z)
        return physics.proximal(z - u, y, F.softplus(self.rho))

    def _stages(self) -> list[_Stage]:
        return list(self.stages)  # type: ignore[arg-type]

    def last_layers(self) -> list[nn.Module]:
        return [stage.c2 for stage in self._stages()]
