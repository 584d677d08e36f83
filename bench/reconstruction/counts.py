"""Telling counts from line integrals, and taking their logarithm."""

import numpy as np
import scipy.ndimage

from bench.errors import UsageError
from bench.reconstruction.views import CUT_OFF, FAINT, edge_width, noise_deviation

LEVEL = 0.03  # air varies by less than this share of the sinogram's contrast
COUNTS_KEY = "pass counts=false for line integrals, or counts=true and flat=NUMBER or flat=FILE for the open beam"


def _is_steady(cells: np.ndarray, tolerance: float) -> bool:
    """Whether (views, cells) keep their values in nearly all views."""
    return bool(np.percentile(abs(cells - np.median(cells, 0)), 85) <= tolerance)


def _dark_air(sinogram: np.ndarray) -> float | None:
    """The value at an end of the detector that is level, steady from view to view, and about the darkest of all."""
    width, noise = edge_width(sinogram), noise_deviation(sinogram)
    smooth = scipy.ndimage.uniform_filter(sinogram, 3)
    tolerance, darkest = LEVEL * np.ptp(smooth), np.percentile(smooth, 1)
    levels = []
    for strip in (sinogram[:, :width], sinogram[:, -width:]):
        level = float(np.median(strip))
        is_level = np.ptp(np.median(strip, 0)) <= tolerance + 6 * noise / np.sqrt(len(strip))
        is_steady = _is_steady(strip, tolerance + 3 * noise)
        if is_level and is_steady and level <= darkest + 2 * (tolerance + noise):
            levels.append(level)
    return min(levels, default=None)


def _bright_air(sinogram: np.ndarray) -> float | None:
    level = _dark_air(-sinogram)
    return -level if level is not None and level < 0 else None


def _has_bright_margins(sinogram: np.ndarray) -> bool:
    """Whether a wide, level top lies to both sides of a darker middle, as in counts between the jaws of a slit."""
    profile = np.median(sinogram, 0)
    top = np.flatnonzero(profile > 0.97 * profile.max())
    if len(top) < len(profile) / 10 or np.median(profile[top[0] : top[-1] + 1]) > 0.9 * profile.max():
        return False
    return _is_steady(sinogram[:, top], LEVEL * profile.max())


def _is_negative_picture(sinogram: np.ndarray, air: float) -> bool:
    """Line integrals add up to the same in each view. Inverted ones do so before any logarithm, and counts after it."""
    logarithms = -np.log(sinogram.clip(1e-6 * air) / air)
    plain, logged = (sums / sums.mean() for sums in ((air - sinogram).sum(1), logarithms.sum(1)))
    is_more_than_noise = logged.std() > max(1e-3, np.diff(logged).std())
    return bool(is_more_than_noise and logged.std() > 5 * plain.std())


def are_counts(sinogram: np.ndarray) -> bool:
    """Air is the brightest thing in counts, and the darkest in line integrals. It is looked for at the edges."""
    bright, dark, mean = _bright_air(sinogram), _dark_air(sinogram), sinogram.mean()
    if bright is not None and bright > mean > 0:
        if not _is_negative_picture(sinogram, bright):
            return True
    elif not _has_bright_margins(sinogram):
        profile = sinogram.mean(0)
        ends_near_zero = mean > 0 and abs(profile[[0, -1]]).max() < CUT_OFF * profile.max()
        if ends_near_zero or (dark is not None and dark < mean):
            return False
    raise UsageError(f"cannot tell whether the values are counts or line integrals; {COUNTS_KEY}")


def open_beam(counts: np.ndarray) -> float:
    """The count beside the object, in one sinogram."""
    level = _bright_air(counts)
    if level is None:
        raise UsageError("the detector's edges do not show the open beam; pass flat=NUMBER or flat=FILE")
    return level


def air_offset(sinogram: np.ndarray) -> float:
    """What line integrals show beside the object, unless that is next to nothing."""
    level = _dark_air(sinogram) or 0
    return level if abs(level) > FAINT * np.ptp(sinogram) else 0


def line_integrals(counts: np.ndarray, flat: np.ndarray | float) -> np.ndarray:
    """``-log(counts / flat)``. A ray with no count, or a cell that the beam does not light, follows its neighbours."""
    usable = (counts > 0) & (flat > np.zeros_like(counts))
    if not usable.any(1).all():
        raise UsageError(f"view {usable.any(1).argmin()} has no cell where both the count and the flat exceed the dark")
    integrals = -np.log(np.divide(counts, flat, out=np.ones_like(counts), where=usable))
    cells = np.arange(counts.shape[1])
    for view, known in zip(integrals, usable, strict=True):
        view[~known] = np.interp(cells[~known], cells[known], view[known])
    return integrals
