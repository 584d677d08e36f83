"""Sparse-view parallel-beam CT with Poisson-Gaussian noise."""

import math
from typing import Any

import torch
from torch import Tensor

from bench.errors import UsageError
from bench.physics.base import NOISELESS_DEVIATION, Physics
from bench.physics.linear import apply_linear
from bench.physics.radon import Geometry, make_projector
from bench.streams import Streams


def _ramp(detectors: int) -> Tensor:
    """The Ram-Lak filter's response on a zero-padded detector, from its taps so that the mean is right."""
    length = 2 ** math.ceil(math.log2(2 * detectors))
    lag = torch.fft.fftfreq(length, 1 / length).round()
    taps = torch.where(lag % 2 == 1, -1 / (math.pi * lag) ** 2, 0)
    taps[0] = 0.25
    return torch.fft.rfft(taps).real.contiguous()


def _filter_views(y: Tensor, response: Tensor) -> Tensor:
    length = 2 * (len(response) - 1)
    return torch.fft.irfft(torch.fft.rfft(y, length) * response, length)[..., : y.shape[-1]]


class CT(Physics):
    """``y = -log(counts / i0) / mu`` with ``counts = Poisson(i0 exp(-mu R x)) + N(0, electronic²)``, at least 1.

    ``y`` is (B, 1, views, detectors) and estimates the line integrals ``A x = R x`` in pixels. The attenuation ``mu``
    is 0.0064 a pixel at size 256 and scales so that the patient keeps the same size.

    Args:
        size: the side of the square image.
        views: projections spread over 180 degrees.
        i0: photons a ray; ``None`` for no counting noise.
        electronic: the deviation of the detector's Gaussian noise, in counts.
        sigma: with ``i0=None``, the deviation of plain Gaussian noise on the line integrals.
        detectors: by default, enough to cover the image's diagonal.
        projector: ``sparse`` or ``torch_radon``.
    """

    modality = "ct"
    _fbp_filter: Tensor
    _metric: Tensor

    def __init__(
        self,
        size: int | tuple[int, int] = 256,
        views: int = 50,
        i0: float | None = 1e4,
        electronic: float = 30.0,
        detectors: int | None = None,
        projector: str = "sparse",
        sigma: float = 0.0,
    ) -> None:
        side, other = (size, size) if isinstance(size, int) else size
        if side != other or views < 1:
            raise UsageError(f"CT takes square images and at least one view; got size={size}, views={views}")
        if i0 is not None and not i0 >= 1:
            raise UsageError(f"noise={i0}: for CT this is I0, the photons a ray, and is at least 1; try 1e4")
        super().__init__((side, side))
        self.geometry = Geometry(side, views, detectors or math.ceil(math.sqrt(2) * side))
        self.projector = make_projector(projector, self.geometry)
        self.i0, self.electronic, self.mu = i0, electronic, 0.0064 * 256 / side
        self.sigma, self.noiseless = sigma, i0 is None and not sigma
        self.register_buffer("_fbp_filter", _ramp(self.geometry.detectors) * math.pi / views)
        # FBP's ramp inverts R^T R where views overlap. Beyond that each view stands alone, with a gain of at most its
        # longest chord. Capping the ramp there keeps A^H W A near a projection.
        self.register_buffer("_metric", self._fbp_filter.clamp_max(1 / (math.sqrt(2) * side)))

    def A(self, x: Tensor, **kwargs: Any) -> Tensor:
        return apply_linear(x, self.projector.project, self.projector.transpose)

    def A_adjoint(self, y: Tensor, **kwargs: Any) -> Tensor:
        return apply_linear(y, self.projector.transpose, self.projector.project)

    def weigh(self, y: Tensor) -> Tensor:
        return _filter_views(y, self._metric)

    def start(self, y: Tensor) -> Tensor:
        """Ramp-filtered back-projection."""
        return apply_linear(_filter_views(y, self._fbp_filter), self.projector.smear, self.projector.smear_transpose)

    def corrupt(self, clean: Tensor, streams: Streams) -> Tensor:
        if self.i0 is None:
            return super().corrupt(clean, streams)
        counts = streams.poisson(self.i0 * torch.exp(-self.mu * clean)) + self.electronic * streams.normal(clean)
        return -torch.log(counts.clamp_min(1) / self.i0) / self.mu

    def noise_like(self, y: Tensor, streams: Streams) -> Tensor:
        """Gaussian noise with the variance that the log gives each ray: ``(c + electronic²) / (mu c)²`` at c counts."""
        if self.i0 is None:
            return (self.sigma or NOISELESS_DEVIATION * math.sqrt(self.size[0])) * streams.normal(y)
        counts = self.i0 * torch.exp(-self.mu * y)
        # The expansion of the log fails once the noise rivals the count; the clamp at one count bounds it there.
        relative = ((counts + self.electronic**2).sqrt() / counts).clamp_max(1)
        return relative / self.mu * streams.normal(y)
