"""Networks from deepinv that map the physics' starting image to the answer, with no data consistency."""

from collections.abc import Sequence

import deepinv.models
from torch import Tensor, nn

from bench.models.network import Network, padded
from bench.physics.base import Physics


class UNet(Network):
    """A residual U-Net with no batch normalisation, so that no image affects another."""

    role = "unet"

    def __init__(self, widths: Sequence[int] = (64, 128, 256, 512)) -> None:
        super().__init__(widths=list(widths))
        self.net = deepinv.models.UNet(batch_norm=False, channels_per_scale=widths)

    def forward(self, y: Tensor, physics: Physics) -> Tensor:
        return self.net(physics.start(y))

    def last_layers(self) -> list[nn.Module]:
        return [self.net.Conv_1x1]


class Restormer(Network):
    """A residual U-shaped transformer with attention across channels."""

    role = "restormer"

    def __init__(self, width: int = 48, blocks: Sequence[int] = (4, 6, 6, 8), refinement: int = 4) -> None:
        super().__init__(width=width, blocks=list(blocks), refinement=refinement)
        self.net = deepinv.models.Restormer(1, 1, width, blocks, refinement, pretrained=None)

    def forward(self, y: Tensor, physics: Physics) -> Tensor:
        return padded(self.net.forward_restormer, physics.start(y), 8)

    def last_layers(self) -> list[nn.Module]:
        return [self.net.output]
