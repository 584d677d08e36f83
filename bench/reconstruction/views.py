"""Measures of one (views, detectors) sinogram, and its continuation beyond the detector."""

import math

import numpy as np
import scipy.ndimage

from bench.physics.geometry import wrapped

MEDIAN_TO_DEVIATION = 1 / 0.6745  # of the magnitude of Gaussian noise
FAINT = 0.02  # a share of the peak that is taken as nothing
CUT_OFF = 0.25  # an edge cell that holds this share of the peak cuts through the object


def noise_deviation(sinogram: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Of the noise times ``weights``. Third differences cancel smooth signal, and have 20 times the variance."""
    differences = abs(np.diff(sinogram, 3))
    if weights is not None:
        differences = differences * weights[:, 1:-2]
    return float(np.median(differences)) * MEDIAN_TO_DEVIATION / math.sqrt(20)


def edge_width(sinogram: np.ndarray) -> int:
    """How many cells at each end of the detector are looked at to tell what lies there."""
    return max(2, sinogram.shape[1] // 50)


def is_cut_off(sinogram: np.ndarray) -> bool:
    """Whether the line integrals show an object that is much wider than the detector."""
    return bool(sinogram[:, [0, -1]].mean(0).max() > CUT_OFF * sinogram.mean(0).max())


def shadow_radius(sinogram: np.ndarray, centre: float) -> float:
    """How far from the axis the line integrals show anything."""
    highest = scipy.ndimage.uniform_filter1d(sinogram, 3).max(0)
    threshold = min(FAINT * highest.max() + 3 * noise_deviation(sinogram), highest.max() / 2)
    return float(abs(np.flatnonzero(highest >= threshold) - centre).max(initial=0)) + 1


def _tail(sinogram: np.ndarray, cells: int) -> np.ndarray:
    """The ``cells`` before the first. Toward a round object's rim, the square of its shadow falls linearly."""
    width = edge_width(sinogram)
    edge, inner = sinogram[:, :1], sinogram[:, width, None]
    edge = np.where(edge > FAINT * sinogram.max() + 3 * noise_deviation(sinogram), edge, 0)
    longest = sinogram.shape[1] / 4
    fall = np.maximum((inner**2 - edge**2) / width, edge**2 / longest)
    return np.sqrt((edge**2 - fall * np.arange(cells, 0, -1)).clip(0))


def _is_full_turn(degrees: np.ndarray) -> bool:
    around = np.unique(wrapped(degrees, 360))
    return bool(np.diff(around, append=around[0] + 360).max() < min(90, 3 * 360 / len(around)))


def _with_opposite_side(sinogram: np.ndarray, degrees: np.ndarray, centre: float) -> tuple[np.ndarray, int]:
    """The views widened on the axis's short side by what the opposite views saw, and how many cells came before."""
    cells = np.arange(sinogram.shape[1])
    first, last = min(0, math.ceil(2 * centre - cells[-1])), max(len(cells) - 1, math.floor(2 * centre))
    mirrored = np.stack([np.interp(2 * centre - np.arange(first, last + 1), cells, view) for view in sinogram])
    widened = np.stack([np.interp(degrees, degrees + 180, column, period=360) for column in mirrored.T], 1)
    widened[:, cells - first] = sinogram
    return widened, -first


def extended(sinogram: np.ndarray, degrees: np.ndarray, centre: float, reach: float) -> tuple[np.ndarray, float]:
    """The line integrals on a detector that goes ``reach`` cells either way from the axis, and the axis's new place.

    The new cells are zero beside air, and beside an object its shadow is continued. The ramp filter would make a
    bright rim of a shadow that ends at once.
    """
    if is_cut_off(sinogram) and _is_full_turn(degrees):
        sinogram, added = _with_opposite_side(sinogram, degrees, centre)
        centre += added
    before, after = (max(0, math.ceil(reach - side)) for side in (centre, sinogram.shape[1] - 1 - centre))
    parts = [_tail(sinogram, before), sinogram, _tail(sinogram[:, ::-1], after)[:, ::-1]]
    return np.hstack(parts), centre + before
