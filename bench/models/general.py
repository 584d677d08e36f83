"""The backbone for measured k-space: complex images, any coils and mask, and a noise level that it is told."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.models.network import Network
from bench.models.remembering import Memory, RememberingUNet
from bench.physics.base import Physics
from bench.physics.linear import Map, conjugate_gradients, per_image

PHASE_WIDTH = 0.035  # cycles a pixel: the Gaussian window in k-space that the image's smooth phase is taken from
BRIGHT = 8  # times the error's level; the network sees the phase of what is brighter, and not its brightness
LEAST_NOISE = 1e-4


def _smooth_phase(x: Tensor) -> Tensor:
    """For each set of maps in ``x``, complex numbers of size 1 that hold the phase of its blurred image."""
    down, across = (torch.fft.fftfreq(n, device=x.device) for n in x.shape[2:])
    window = torch.exp(-(down[:, None] ** 2 + across**2) / (2 * PHASE_WIDTH**2))
    blurred = torch.fft.ifft2(torch.fft.fft2(torch.complex(x[:, 0::2], x[:, 1::2])) * window)
    return torch.polar(torch.ones_like(blurred.real), blurred.angle())


def _rotated(x: Tensor, phase: Tensor) -> Tensor:
    """The two-channel image ``x`` times the complex numbers ``phase``."""
    product = torch.complex(x[:, :1], x[:, 1:]) * phase
    return torch.cat([product.real, product.imag], 1)


def _local_mean(x: Tensor) -> Tensor:
    """The mean over 3x3 pixels."""
    x = F.pad(x, (1, 1, 1, 1), "replicate")
    x = x[..., :-2] + x[..., 1:-1] + x[..., 2:]
    return (x[..., :-2, :] + x[..., 1:-1, :] + x[..., 2:, :]) / 9


class General(Network):
    """Stages that each fit the image to the data by conjugate gradients, and then clean it with one shared U-Net.

    A stage expects an error of some level in its image, which falls from stage to stage toward the noise level. That
    level sets how far the fit trusts the image, and the unit in which the U-Net sees it. The U-Net also sees what the
    fit changed, and its own features from the stage before. Each set of coil maps goes through it on its own, with
    its smooth phase taken out.

    ``dials`` holds six learned numbers for each stage, which `forward` names. ``shared_dials`` are added to every
    stage's. The last of them is the logarithm of a factor on the noise level, for a level that was estimated wrongly.
    """

    role = "backbone"
    takes_complex_images = True
    per_image = True

    def __init__(self, stages: int = 10, widths: tuple[int, ...] = (32, 64, 96), iterations: int = 4) -> None:
        super().__init__(stages=stages, widths=list(widths), iterations=iterations)
        self.iterations = iterations
        self.unet = RememberingUNet(8, 2, widths)
        aliasing = torch.linspace(math.log(0.06), math.log(0.005), stages)
        others = torch.tensor([0.0, math.log(0.5), math.log(0.02), 0.3, 0.3]).expand(stages, -1)
        self.dials = nn.Parameter(torch.cat([aliasing[:, None], others], 1))
        self.shared_dials = nn.Parameter(torch.zeros(1, 7))

    def forward(self, y: Tensor, physics: Physics) -> Tensor:
        back = physics.A_adjoint(y)
        phase = _smooth_phase(back.detach())
        told = per_image(back.new_zeros(1) + physics.sigma).clamp_min(LEAST_NOISE)
        noise = told * per_image(self.shared_dials[..., -1]).exp()
        image = previous = torch.zeros_like(back)
        memories: list[Memory] = [[] for _ in range(phase.shape[1])]
        stages = (self.dials + self.shared_dials[..., :-1]).unbind(-2)
        for number, dials in enumerate(stages):
            aliasing, noise_share, trust, least_trust, momentum, reach = map(per_image, dials.unbind(-1))
            level = torch.hypot(aliasing.exp(), noise_share.exp() * noise)
            weight = trust.exp() * (noise / level) ** 2 + least_trust.exp()
            previous, image = image, image + momentum * (image - previous) * (number > 1)
            change = self._fit(image, back, physics.normal, weight, is_first=number == 0)
            news = change * (number > 0)  # the first change is the whole image
            fitted = image + change + reach * news
            labels = noise / level, torch.full_like(level, number / len(stages))
            cleaned = []
            for index, (one_set, its_news) in enumerate(zip(fitted.split(2, 1), news.split(2, 1), strict=True)):
                turn = phase[:, index : index + 1]
                seen, seen_news = (_rotated(each, turn.conj()) / level for each in (one_set, its_news))
                step, memories[index] = self.unet(self._inputs(seen, seen_news, labels), memories[index])
                cleaned.append(one_set + _rotated(step, turn) * level)
            image = torch.cat(cleaned, 1)
        return image

    def _fit(self, image: Tensor, back: Tensor, normal: Map, weight: Tensor, is_first: bool) -> Tensor:
        """The change ``d`` that minimises ``|A(image + d) - y|² + weight |d|²``, where ``back`` is ``A^H y``."""
        descent = back if is_first else back - normal(image)
        iterations = self.iterations * (2 if is_first else 1)
        return conjugate_gradients(lambda v: normal(v) + weight * v, descent, iterations)

    @staticmethod
    def _inputs(image: Tensor, news: Tensor, labels: tuple[Tensor, ...]) -> Tensor:
        """The U-Net's channels. The image is split into detail and a bounded local mean, so that bf16 loses neither."""
        mean = _local_mean(image)
        bounded_mean = 2 * mean * (mean.square().sum(1, keepdim=True) + BRIGHT**2).rsqrt()
        planes = [label.expand(len(image), 1, *image.shape[2:]) for label in labels]
        return torch.cat([image - 0.95 * mean, bounded_mean, 2 * news, *planes], 1)

    def last_layers(self) -> list[nn.Module]:
        return self.unet.last_layers()

    def matrices(self) -> list[nn.Parameter]:
        return self.unet.matrices()
