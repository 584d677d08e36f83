"""A variance-exploding score model, in the form of a denoiser: the score is ``(D(x, sigma) - x) / sigma²``."""

from collections.abc import Sequence

import deepinv.models
import torch
from torch import Tensor, nn

from bench.models.network import Network, padded
from bench.physics.linear import per_image

MEAN, DEVIATION = 0.3, 0.25  # roughly those of a scan with peak 1


class ScoreModel(Network):
    """deepinv's DRUNet, scaled so that its input and its target have unit variance at every noise level."""

    role = "score"

    def __init__(
        self,
        widths: Sequence[int] = (64, 128, 256, 512),
        blocks: int = 4,
        sigma_min: float = 0.01,
        sigma_max: float = 378.0,
    ) -> None:
        super().__init__(widths=list(widths), blocks=blocks, sigma_min=sigma_min, sigma_max=sigma_max)
        self.net = deepinv.models.DRUNet(2, 1, widths, blocks, pretrained=None)

    def sigma(self, time: Tensor) -> Tensor:
        """The noise level at a time between 0 and 1."""
        return self.shape["sigma_min"] * (self.shape["sigma_max"] / self.shape["sigma_min"]) ** time

    @staticmethod
    def error_scale(sigma: Tensor) -> Tensor:
        """The deviation of the best pointwise linear denoiser's error."""
        return sigma * DEVIATION / (sigma**2 + DEVIATION**2).sqrt()

    def forward(self, x: Tensor, sigma: Tensor) -> Tensor:
        sigma, centred = per_image(sigma), x - MEAN
        variance = sigma**2 + DEVIATION**2
        ones = torch.ones_like(x)  # the network has no biases
        output = padded(
            self.net.forward_unet, torch.cat([centred / variance.sqrt(), ones, ones * sigma.log() / 4], 1), 8
        )
        return MEAN + DEVIATION**2 / variance * centred + self.error_scale(sigma) * output

    def last_layers(self) -> list[nn.Module]:
        return [self.net.m_tail]
