"""Self-supervised losses of a network ``f``. Each returns one value an image, and none can see a clean image."""

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.physics.base import Physics, Reconstructor
from bench.physics.linear import dot
from bench.streams import Streams


def energy(x: Tensor) -> Tensor:
    """``|x|²`` for each image."""
    return dot(x, x)


def range_loss(f: Reconstructor, y: Tensor, physics: Physics, streams: Streams, alpha: float) -> tuple[Tensor, Tensor]:
    """``|A f(y + alpha e) - (y - e / alpha)|²`` with ``e`` drawn like the noise in ``y``, and the output of ``f``.

    Up to a constant, its mean is that of ``|A f(y + alpha e) - A x|²``: Recorrupted-to-Recorrupted (Pang et al. 2021),
    and AdaptNet's equation 7 at ``alpha`` = 1.
    """
    noisier, target = physics.recorrupt(y, streams, alpha)
    output = f(noisier, physics)
    return physics.misfit(output, target), output


def null_loss(f: Reconstructor, estimate: Tensor, physics: Physics, streams: Streams, photons: float) -> Tensor:
    """AdaptNet's equation 8: ``|P (f(A(x* + e)) - (x* - e))|²``, with ``P`` the projection onto the null space.

    ``x*`` is the frozen model's ``estimate``, and ``e = Poisson(photons x*) / photons - x*`` is centred.
    """
    noise = streams.poisson(photons * estimate) / photons - estimate.relu()
    return energy(physics.project_null(f(physics.A(estimate + noise), physics) - (estimate - noise)))


def dual_domain_loss(f: Reconstructor, y: Tensor, physics: Physics, streams: Streams, weight: float = 0.1) -> Tensor:
    """DDSSL (Quan et al. 2022): with ``z = f(y + e)``, ``|Az - (y - e)|² + weight |f(A(sg z + r)) - (z - r)|²``.

    ``r = s sg(f(Az) - z)`` imitates the network's own error; ``s`` is a random sign a pixel, ``sg`` stops gradients.
    """
    measured, z = range_loss(f, y, physics, streams, 1.0)
    with torch.no_grad():
        error = streams.signs(z) * (f(physics.A(z), physics) - z)
    return measured + weight * energy(f(physics.A(z.detach() + error), physics) - (z - error))


def anchored_loss(
    f: Reconstructor, y: Tensor, anchor: Tensor, physics: Physics, streams: Streams, weight: float = 1.0
) -> Tensor:
    """MetaCS-style: iSURE, whose gradient is that of `range_loss`, plus ``weight |P (f(y + e) - anchor)|²``."""
    measured, output = range_loss(f, y, physics, streams, 1.0)
    return measured + weight * energy(physics.project_null(output - anchor))


def noise_floor(y: Tensor, physics: Physics, streams: Streams, draws: int = 16) -> Tensor:
    """The misfit that the clean image is expected to have."""
    noises = (physics.noise_like(y, streams) for _ in range(draws))
    return torch.stack([dot(noise, physics.weigh(noise)) for noise in noises]).mean(0)


def relative_error(x: Tensor, y: Tensor, physics: Physics, order: int) -> Tensor:
    """``|Ax - y| / |y|`` in the L1 or L2 norm, over the samples of ``physics``."""
    axes = tuple(range(1, y.ndim))
    error, size = (torch.linalg.vector_norm(physics.weigh(v), order, axes) for v in (physics.A(x) - y, y))
    return error / size.clamp_min(1e-12)


def sure(f: Reconstructor, y: Tensor, physics: Physics, streams: Streams, tau: float = 0.1) -> tuple[Tensor, Tensor]:
    """Stein's unbiased estimate of ``|A f(y) - A x|²``, and ``f(y)``.

    The divergence is a finite difference along ``tau`` times a noise like that in ``y``.
    """
    output = f(y, physics)
    if physics.noiseless:
        return physics.misfit(output, y), output
    noise = physics.noise_like(y, streams)
    response = physics.A(f(y + tau * noise, physics) - output) / tau
    return physics.misfit(output, y) + dot(physics.weigh(noise), 2 * response - noise), output


def rotated(x: Tensor, angles: Tensor) -> Tensor:
    """Each image turned about its centre by its own angle, in radians, with zeros brought in at the corners."""
    aspect, cos, sin = x.shape[2] / x.shape[3], angles.cos(), angles.sin()
    affine = torch.stack([cos, -sin * aspect, 0 * cos, sin / aspect, cos, 0 * cos], 1).view(-1, 2, 3)
    return F.grid_sample(x, F.affine_grid(affine, list(x.shape), align_corners=False), align_corners=False)


def randomly_rotated(x: Tensor, streams: Streams) -> Tensor:
    """Each image turned by a random angle."""
    return rotated(x, 2 * torch.pi * torch.special.ndtr(streams.normal(x[:, 0, 0, :1]))[:, 0])


def equivariance_loss(f: Reconstructor, estimate: Tensor, physics: Physics, streams: Streams) -> Tensor:
    """``|f(A t + e) - t|²``, with ``t`` the ``estimate`` at a random angle and ``e`` new noise (Chen et al. 2022)."""
    clean = physics.A(target := randomly_rotated(estimate, streams))
    noise = physics.corrupt(clean.detach(), streams) - clean.detach()
    return energy(f(clean + noise, physics) - target)
