"""Telling counts from line integrals, and taking their logarithm."""

import numpy as np
import scipy.ndimage

from bench.errors import UsageError
from bench.reconstruction.views import CUT_OFF, FAINT, MEDIAN_TO_DEVIATION, edge_width, noise_deviation

LEVEL = 0.03  # air varies by less than this share of the sinogram's contrast
COUNTS_KEY = "pass counts=false for line integrals, or counts=true and flat=NUMBER or flat=FILE for the open beam"


def _level_edges(sinogram: np.ndarray) -> list[float]:
    """The value at each end of the detector that is level across its cells and steady across the views."""
    width, noise = edge_width(sinogram), noise_deviation(sinogram)
    tolerance = LEVEL * np.ptp(scipy.ndimage.uniform_filter(sinogram, 3))
    levels = []
    for strip in (sinogram[:, :width], sinogram[:, -width:]):
        level = float(np.median(strip))
        across_cells = np.ptp(np.median(strip, 0))
        across_views = MEDIAN_TO_DEVIATION * np.median(abs(strip - level))
        if across_cells <= tolerance + 6 * noise / np.sqrt(len(strip)) and across_views <= tolerance + 2 * noise:
            levels.append(level)
    return levels


def _has_bright_margins(sinogram: np.ndarray) -> bool:
    """Whether a wide, level top lies to both sides of a darker middle, as in counts between the jaws of a slit."""
    profile = np.median(sinogram, 0)
    top = np.flatnonzero(profile > 0.97 * profile.max())
    return bool(len(top) > len(profile) / 10 and np.median(profile[top[0] : top[-1] + 1]) < 0.9 * profile.max())


def are_counts(sinogram: np.ndarray) -> bool:
    """Air is the brightest thing in counts, and the darkest in line integrals. It is looked for at the edges."""
    levels, mean = _level_edges(sinogram), sinogram.mean()
    if mean > 0 and levels and min(levels) > mean:
        # Line integrals add up to the same in each view. A negative picture of them does so before any logarithm.
        logarithms = -np.log(sinogram.clip(1e-6 * max(levels)) / max(levels))
        plain, logged = (np.std(sums / sums.mean()) for sums in ((max(levels) - sinogram).sum(1), logarithms.sum(1)))
        if plain > logged / 5 or logged < 1e-3:
            return True
    elif not _has_bright_margins(sinogram):
        ends_near_zero = mean > 0 and abs(sinogram[:, [0, -1]].mean(0)).max() < CUT_OFF * sinogram.mean(0).max()
        if ends_near_zero or (levels and max(levels) < mean):
            return False
    raise UsageError(f"cannot tell whether the values are counts or line integrals; {COUNTS_KEY}")


def open_beam(counts: np.ndarray) -> float:
    """The count beside the object, in one sinogram."""
    level = max(_level_edges(counts), default=0)
    if level <= 0 or level < counts.mean() - noise_deviation(counts):
        raise UsageError("the detector's edges do not show the open beam; pass flat=NUMBER or flat=FILE")
    return level


def air_offset(sinogram: np.ndarray) -> float:
    """What line integrals show beside the object, unless that is next to nothing."""
    level = min(_level_edges(sinogram), default=0)
    return level if level < sinogram.mean() and abs(level) > FAINT * np.ptp(sinogram) else 0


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
