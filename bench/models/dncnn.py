"""The residual denoiser that serves as the plug-and-play prior."""

import scipy.fft
import torch
from torch import Tensor, nn

from bench.models.network import Network
from bench.models.stack import ConvStack

PENALTY = 30
SCALE = 50  # brings noise of 5/255 to about 1, the scale that Adam's steps suit; it leaves Lipschitz bounds as they are


def _response(weight: Tensor, grid: int = 8) -> Tensor:
    """A convolution's (out, in) matrix at each frequency of a grid."""
    return torch.fft.rfft2(weight, (grid, grid)).permute(2, 3, 0, 1)


def operator_norm(weight: Tensor, grid: int) -> Tensor:
    """A convolution's norm as an operator: the largest singular value of its response.

    torch's ``spectral_norm`` bounds the reshaped matrix instead, which may be up to three times smaller.
    """
    return torch.linalg.matrix_norm(_response(weight, grid), 2).max()


class DnCNN(Network):
    """``D(x) = x - cnn(x)``, with spectral normalisation in place of batch normalisation.

    Training keeps each convolution's operator norm at most ``bound``. It always runs in fp32: rounding the image to
    bf16 would keep a fixed-point iteration from settling.
    """

    role = "denoiser"

    def __init__(self, depth: int = 5, width: int = 32, bound: float = 1.15) -> None:
        super().__init__(depth=depth, width=width, bound=bound)
        self.bound = bound
        self.cnn = ConvStack([1, *[width] * (depth - 1), 1], relu=range(depth - 1), exact=True)

    def forward(self, x: Tensor) -> Tensor:
        return x - self.cnn(SCALE * x) / SCALE

    @torch.no_grad()
    def initialise(self, generator: torch.Generator) -> None:
        """Start as soft thresholding of a sliding 3x3 DCT: under the bound, a random start fades to a zero output."""
        first, *middle, last = (conv.weight for conv in self.cnn.convs)
        cosines = torch.from_numpy(scipy.fft.dct(torch.eye(3).numpy(), norm="ortho", axis=0))
        filters = torch.einsum("ah,bw->abhw", cosines, cosines).flatten(0, 1)[1:] / 3
        filters = torch.cat([filters, -filters])[: len(first)] / 2**0.5
        first[: len(filters), 0], last[0, : len(filters)] = filters, -filters.flip(1, 2)
        for weight in middle:
            nn.init.dirac_(weight)
        threshold = 0.2
        middle[0].neg_()  # relu(2t - relu(u + t)) is t - clip(u, -t, t)
        self.cnn.convs[0].bias.fill_(threshold)
        self.cnn.convs[1].bias.fill_(2 * threshold)
        for weight in (first, *middle, last):
            weight += 0.003 * torch.randn(weight.shape, generator=generator)

    def penalty(self) -> Tensor:
        """Pulls every singular value above the bound back (rescaling at each step instead wears the output away), and
        keeps the first filters' means at zero: a prior that responds to brightness sets off slow waves in PnP.
        """
        values = (torch.linalg.svdvals(_response(conv.weight)) for conv in self.cnn.convs)
        excess = torch.stack([(v - self.bound).relu().square().sum() / len(v) for v in values]).sum()
        return PENALTY * (excess + 10 * self.cnn.convs[0].weight.sum((2, 3)).square().sum())

    @torch.no_grad()
    def finish(self) -> None:
        """Rescale what the penalty left above the bound, biases included, so that the ReLUs switch where they did."""
        scale, first = 1.0, self.cnn.convs[0].weight
        first -= first.mean((2, 3), keepdim=True)
        for conv in self.cnn.convs:
            excess = max(1.0, float(operator_norm(conv.weight, 32)) / self.bound)
            conv.weight /= excess
            scale *= excess
            if conv.bias is not None:
                conv.bias /= scale
