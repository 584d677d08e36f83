"""What stored numbers stand for: colours, Hounsfield units, or k-space where an image was expected."""

import numpy as np

AIR = -1024  # Hounsfield units; scanners pad the corners with lower values
LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)


def above_air(units: np.ndarray) -> np.ndarray:
    """Hounsfield units as values that are proportional to attenuation. Padding becomes air."""
    return np.maximum(units, AIR) - np.float32(AIR)


def is_in_hounsfield_units(values: np.ndarray) -> bool:
    """Whether these are CT numbers, in a format that does not say so.

    CT has air or padding below -900, tissue near 0, and almost nothing between the padding and air.
    """
    lowest = values.min()
    if lowest > -900:
        return False
    air = np.mean(values < -900)
    tissue = np.mean((values > -200) & (values < 300))
    below_air = np.mean((values > lowest) & (values < -1100))
    return bool(air >= 0.01 and tissue >= 0.01 and below_air <= air / 5)


def _plane_through_peak(magnitudes: np.ndarray) -> np.ndarray:
    """The plane of the two longest axes that holds the largest value. Shorter axes are coils or slices."""
    longest = np.argsort(magnitudes.shape, kind="stable")[-2:]
    peak = np.unravel_index(magnitudes.argmax(), magnitudes.shape)
    return magnitudes[tuple(slice(None) if axis in longest else index for axis, index in enumerate(peak))]


def is_kspace(stored: np.ndarray) -> bool:
    """Whether this is a spectrum: a narrow peak that holds much of the energy, amid a wide and faint tail.

    An image of a small bright object can look so too, so the peak must also lie at frequency zero, in the middle or
    in the corner. In complex numbers it may lie up to a quarter of the width away, as a partial echo does.
    """
    if stored.ndim < 2 or not stored.any():
        return False
    plane = _plane_through_peak(np.abs(stored)).astype(np.float64)
    plane /= plane.max()
    shape = np.array(plane.shape)
    peak = np.array(np.unravel_index(plane.argmax(), plane.shape))
    in_middle = (abs(peak - shape // 2) <= (shape // 4 if np.iscomplexobj(stored) else 2)).all()
    in_corner = (np.minimum(peak, shape - peak) <= 2).all()
    if not (in_middle or in_corner):
        return False
    reach = np.maximum(shape // 16, 2)
    near_peak = np.roll(plane, reach - peak, (0, 1))[: 2 * reach[0] + 1, : 2 * reach[1] + 1]
    is_narrow = np.sum(plane > 0.5) <= max(plane.size / 400, 9)
    holds_energy = np.sum(near_peak**2) > 0.4 * np.sum(plane**2)
    has_tail = near_peak.sum() < 0.9 * plane.sum()
    return bool(is_narrow and holds_energy and has_tail)
