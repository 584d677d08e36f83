"""The noise level under any mask, from the part of its samples that no image could explain.

Neighbouring samples of all coils are correlated, since the body fills only part of the field of view and each coil
sees it through a smooth map. The low-resolution image gives that correlation. The samples of a small tile of k-space,
however they are scattered, then have combinations that hold hardly any signal, and these show the noise.
"""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.errors import UsageError
from bench.physics.espirit import LARGEST_CALIBRATION, calibration_region, low_resolution
from bench.physics.masks import frequency_radius

TILE = 12  # points along each side
FEWEST_SAMPLES = 8  # in a tile
MOST_VALUES = 160  # of a tile's samples in all coils; more would only take time
MOST_TILES = 150
LEAK = 0.01  # of the noise's power: the most signal that a combination may be expected to hold
FEWEST_COMBINATIONS, ENOUGH_COMBINATIONS = 200, 1500


def _correlation(k: Tensor, mask: Tensor) -> Tensor:
    """Between the signal in two coils at each distance in k-space, (coils, coils, n, n), for a mean power of 1."""
    places = torch.arange(2 * LARGEST_CALIBRATION) / (2 * LARGEST_CALIBRATION)
    images = low_resolution(k, *calibration_region(mask), [places, places])
    correlation = torch.fft.fft2(images[:, None] * images.conj())
    return correlation / correlation[..., 0, 0].diagonal().real.mean()


def _tiles(mask: Tensor, most_samples: int) -> Iterator[tuple[Tensor, Tensor]]:
    """The rows and columns of each tile's samples. The outermost tiles hold the least signal, and come first."""
    counts = F.avg_pool2d(mask[None].float(), TILE, divisor_override=1)[0]
    radius = F.avg_pool2d(torch.from_numpy(frequency_radius((mask.shape[0], mask.shape[1])))[None], TILE)[0]
    is_used = counts >= FEWEST_SAMPLES
    order = radius[is_used].argsort(descending=True, stable=True)
    for top, left in (TILE * is_used.nonzero()[order[:MOST_TILES]]).tolist():
        rows, columns = mask[top : top + TILE, left : left + TILE].nonzero()[:most_samples].T
        yield top + rows, left + columns


def unexplained_level(k: Tensor, guess: float) -> float | None:
    """The noise's deviation in each real component of centred k-space (coils, H, W), whose noise is white.

    ``guess`` may be a few times too high. The answer is None if too few combinations are free of signal.
    """
    mask = (k != 0).any(0)
    if min(mask.shape) < TILE:
        return None
    unit = float(k.abs().max())  # so that squares fit in single precision
    k, guess = (k / unit).to(torch.complex64), guess / unit
    try:
        correlation = _correlation(k, mask)
    except UsageError:  # there is no fully sampled centre
        return None
    count, energy = 0, 0.0
    for rows, columns in _tiles(mask, MOST_VALUES // len(k)):
        samples = k[:, rows, columns].flatten()
        between = correlation[:, :, rows[:, None] - rows, columns[:, None] - columns]
        shares, combinations = torch.linalg.eigh(between.transpose(1, 2).reshape(len(samples), -1))
        is_free = shares * samples.abs().square().mean() < LEAK * 2 * guess**2
        count += int(is_free.sum())
        energy += float((combinations[:, is_free].mH @ samples).abs().square().sum())
        if count >= ENOUGH_COMBINATIONS:
            break
    return unit * (energy / count / 2) ** 0.5 if count >= FEWEST_COMBINATIONS else None
