"""The residual denoiser that serves as the plug-and-play prior."""

import scipy.fft
import torch
from torch import Tensor, nn

from bench.models.stack import ConvStack


def operator_norm(weight: Tensor, grid: int = 8) -> Tensor:
    """A convolution's norm as an operator: the largest singular value of its response, on a grid of frequencies.

    torch's ``spectral_norm`` bounds the reshaped matrix instead, which may be up to three times smaller.
    """
    response = torch.fft.rfft2(weight, (grid, grid)).permute(2, 3, 0, 1)
    return torch.linalg.matrix_norm(response, 2).max()


class DnCNN(nn.Module):
    """``D(x) = x - cnn(x)``, with spectral normalisation in place of batch normalisation.

    Training keeps each convolution's operator norm at most ``bound``.
    """

    role = "denoiser"

    def __init__(self, depth: int = 6, width: int = 32, bound: float = 1.0) -> None:
        super().__init__()
        self.shape, self.bound = {"depth": depth, "width": width, "bound": bound}, bound
        self.cnn = ConvStack([1, *[width] * (depth - 1), 1], relu=range(depth - 1))

    def forward(self, x: Tensor) -> Tensor:
        return x - self.cnn(x)

    @torch.no_grad()
    def initialise(self, generator: torch.Generator) -> None:
        """Zero-mean DCT filters of both signs, identities, then their transpose: a random start fades to nothing."""
        first, *middle, last = (conv.weight for conv in self.cnn.convs)
        cosines = torch.from_numpy(scipy.fft.dct(torch.eye(3).numpy(), norm="ortho", axis=0))
        filters = torch.einsum("ah,bw->abhw", cosines, cosines).flatten(0, 1)[1:] / 3
        filters = torch.cat([filters, -filters])[: len(first)] / 2**0.5
        first[: len(filters), 0], last[0, : len(filters)] = filters, filters.flip(1, 2)
        for weight in middle:
            nn.init.dirac_(weight)
        for weight in (first, *middle, last):
            weight += 0.01 * torch.randn(weight.shape, generator=generator)

    @torch.no_grad()
    def constrain(self) -> None:
        for conv in self.cnn.convs:
            conv.weight /= (operator_norm(conv.weight) / self.bound).clamp_min(1)
