"""Self-supervised losses. Each returns one value an image, summed over pixels, and none can see a clean image."""

from collections.abc import Callable

import torch
from torch import Tensor

from bench.physics.base import Physics
from bench.physics.linear import dot
from bench.streams import Streams

Reconstructor = Callable[[Tensor, Physics], Tensor]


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
