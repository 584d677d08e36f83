"""Parallel-beam CT with Poisson-Gaussian noise."""

import copy
import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from bench.errors import UsageError
from bench.physics.base import NOISELESS_DEVIATION, Physics
from bench.physics.geometry import Geometry, evenly_spaced
from bench.physics.linear import apply_linear
from bench.physics.radon import make_projector
from bench.physics.radon_torch import TorchRadonProjector
from bench.streams import Streams


def _ramp(detectors: int) -> Tensor:
    """The Ram-Lak filter's response on a zero-padded detector, from its taps so that the mean is right."""
    length = 2 ** math.ceil(math.log2(2 * detectors))
    lag = torch.fft.fftfreq(length, 1 / length).round()
    taps = torch.where(lag % 2 == 1, -1 / (math.pi * lag) ** 2, 0)
    taps[0] = 0.25
    return torch.fft.rfft(taps).real.contiguous()


def _filter_views(y: Tensor, response: Tensor) -> Tensor:
    length = 2 * (response.shape[-1] - 1)
    return torch.fft.irfft(torch.fft.rfft(y, length) * response, length)[..., : y.shape[-1]]


def _degrees(views: int | None, angles: ArrayLike | None) -> tuple[float, ...]:
    if angles is None:
        if views is not None and views < 1:
            raise UsageError(f"CT takes at least one view; got views={views}")
        return tuple(evenly_spaced(views or 50).tolist())
    degrees = np.asarray(angles, float)
    if degrees.ndim != 1 or not len(degrees) or not np.isfinite(degrees).all():
        raise UsageError("angles must be a list of finite numbers in degrees, one for each view")
    if views not in (None, len(degrees)):
        raise UsageError(f"views={views}, and there are {len(degrees)} angles; pass only one of the two")
    return tuple(degrees.tolist())


class CT(Physics):
    """Parallel-beam CT with the noise of counting photons.

    ``y = -log(counts / i0) / mu`` with ``counts = Poisson(i0 exp(-mu R x)) + N(0, electronic²)``, at least 1.

    ``y`` is (B, 1, views, detectors) and estimates the line integrals ``A x = R x`` in pixels.

    Args:
        size: the side of the square image. The axis of rotation goes through its middle.
        views: how many projections are spread evenly over 180 degrees; 50 by default.
        i0: photons a ray; ``None`` for no counting noise.
        electronic: the deviation of the detector's Gaussian noise, in counts.
        detectors: by default, enough to cover the image's diagonal.
        projector: ``auto``, ``sparse``, ``fourier`` or ``torch_radon``. ``projector.name`` says which is in use.
        sigma: with ``i0=None``, the deviation of plain Gaussian noise on the line integrals.
        angles: in place of ``views``, the angle of each view in degrees, in any order.
        centre: where the axis falls on the detector, in cells from the first one's middle; by default halfway.
        mu: the attenuation of a pixel of value 1. By default it is 0.0064 at size 256, and scales so that the patient
            keeps the same size.
    """

    modality = "ct"
    _fbp_filter: Tensor
    _metric: Tensor

    def __init__(
        self,
        size: int | tuple[int, int] = 256,
        views: int | None = None,
        i0: float | None = 1e4,
        electronic: float = 30.0,
        detectors: int | None = None,
        projector: str = "auto",
        sigma: float = 0.0,
        *,
        angles: ArrayLike | None = None,
        centre: float | None = None,
        mu: float | None = None,
    ) -> None:
        side, other = (size, size) if isinstance(size, int) else size
        if side != other:
            raise UsageError(f"CT takes square images; got size={size}")
        if i0 is not None and not i0 >= 1:
            raise UsageError(f"noise={i0}: for CT this is I0, the photons a ray, and is at least 1; try 1e4")
        detectors = detectors or math.ceil(math.sqrt(2) * side)
        centre = (detectors - 1) / 2 if centre is None else float(centre)
        if not -0.5 <= centre <= detectors - 0.5:
            raise UsageError(f"centre={centre} is off the detector, whose cells are 0 to {detectors - 1}")
        super().__init__((side, side))
        self.geometry = Geometry(side, _degrees(views, angles), detectors, centre)
        self.projector = make_projector(projector, self.geometry)
        self.capturable = self.projector.capturable
        self.i0, self.electronic, self.mu = i0, electronic, mu or 0.0064 * 256 / side
        self.sigma, self.noiseless = sigma, i0 is None and not sigma
        arcs, gaps = (torch.from_numpy(values)[:, None] for values in self.geometry.coverage())
        as_if_views = (math.pi / arcs).float()  # how many even views would each stand for as much
        self.register_buffer("_fbp_filter", _ramp(detectors) * math.pi / as_if_views)
        # FBP's ramp inverts R^T R where views overlap. Beyond that each direction stands alone, with a gain of at most
        # its longest chord. Capping the ramp there keeps A^H W A near a projection.
        cap = arcs / gaps / (math.sqrt(2) * side)
        self.register_buffer("_metric", self._fbp_filter.minimum(cap.float()))

    def A(self, x: Tensor, **kwargs: Any) -> Tensor:
        return apply_linear(x, self.projector.project, self.projector.back_project)

    def A_adjoint(self, y: Tensor, **kwargs: Any) -> Tensor:
        return apply_linear(y, self.projector.back_project, self.projector.project)

    def weigh(self, y: Tensor) -> Tensor:
        return _filter_views(y, self._metric)

    def start(self, y: Tensor) -> Tensor:
        """Ramp-filtered back-projection."""
        back_project = functools.partial(self.projector.back_project, smooth=True)
        project = functools.partial(self.projector.project, smooth=True)
        return apply_linear(_filter_views(y, self._fbp_filter), back_project, project)

    def measure(self, x: Tensor, seed: int | Sequence[int] = 0) -> Tensor:
        if not isinstance(self.projector, TorchRadonProjector):
            return super().measure(x, seed)
        scanner = copy.copy(self)
        scanner.A = self.projector.scan  # type: ignore[method-assign, assignment]
        return Physics.measure(scanner, x, seed)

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
