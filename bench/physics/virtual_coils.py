"""Virtual coils: a few combinations of a scanner's coils that hold its signal, and whose noise is white."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from bench.physics.masks import CENTRE_RADIUS, frequency_radius

USUAL_COILS = 8
# More are kept to lose at most this share of the signal's energy, up to this count.
MOST_LOST = ((0.001, 12), (0.005, math.inf))


class VirtualCoils(NamedTuple):
    """``forward`` is (virtual, physical) and ``back`` is (physical, virtual). The strongest virtual coil is first.

    ``forward`` keeps the signal's energy, and multiplies the noise's deviation by ``noise_gain``. ``kept`` is the share
    of the whitened signal's energy that the virtual coils hold.
    """

    forward: Tensor
    back: Tensor
    noise_gain: float
    kept: float


def mix(matrix: Tensor, k: Tensor) -> Tensor:
    """Combine the coils of (..., coils, H, W)."""
    return (matrix.to(k) @ k.flatten(-2)).unflatten(-1, k.shape[-2:])


def virtual_coils(slices: Sequence[Tensor], covariance: Tensor, noise: float, most: int | None) -> VirtualCoils:
    """Whiten by ``covariance``, then take the principal components of the centre of k-space.

    The noise's covariance is ``2 noise² covariance``. There are ``most`` virtual coils, or by default `USUAL_COILS` and
    as many more as the signal needs; never more than there are coils.
    """
    is_central = torch.from_numpy(frequency_radius((slices[0].shape[1], slices[0].shape[2])) <= CENTRE_RADIUS)
    centre = torch.cat([k[:, is_central & (k != 0).any(0)] for k in slices], 1).to(torch.complex128)
    colouring = torch.linalg.cholesky(covariance)
    whitening = torch.linalg.inv(colouring)
    white = whitening @ centre
    energies, directions = (each.flip(-1) for each in torch.linalg.eigh(white @ white.mH))
    signal = (energies - 2 * noise**2 * centre.shape[1]).clamp_min(1e-12 * energies[0])
    kept = signal.cumsum(0) / signal.sum()
    needed = [min(int((kept < 1 - lost).sum()) + 1, limit) for lost, limit in MOST_LOST]
    count = int(min(len(kept), most or max(USUAL_COILS, *needed)))
    directions = directions[:, :count]
    # An eigenvector's phase is free. That of its largest entry is taken out, so that every library gives the same.
    directions = directions * directions.gather(0, directions.abs().argmax(0, keepdim=True)).sgn().conj()
    gain = float(centre.norm() / white.norm())
    return VirtualCoils(gain * directions.mH @ whitening, colouring @ directions / gain, gain, float(kept[count - 1]))
