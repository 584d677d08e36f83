"""k-space sampling masks, as boolean (H, W) arrays with the centre of k-space at index ``n // 2``."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench.data.formats import read_array, split_key
from bench.errors import UsageError, unknown

CENTRE_RADIUS = 0.085  # cycles a pixel: the fully sampled centre of AdaptNet's released Gaussian mask
CENTRAL_SHARE = 0.32  # of the sampled columns of a line mask lie in its fully sampled centre

Size = tuple[int, int]


def frequency_radius(size: Size) -> np.ndarray:
    """Each point's distance from the centre of k-space, in cycles a pixel."""
    rows, columns = (np.fft.fftshift(np.fft.fftfreq(n)) for n in size)
    return np.hypot(rows[:, None], columns)


def _centre(size: Size, count: int) -> np.ndarray:
    centre = frequency_radius(size) <= CENTRE_RADIUS
    if centre.sum() > count:
        raise UsageError(
            f"ratio {count / centre.size:.3g} is less than the mask's fully sampled centre; "
            f"at {size[0]}x{size[1]} pass a ratio of at least {np.ceil(centre.mean() * 1000) / 1000}"
        )
    return centre


def _lowest(priority: np.ndarray, count: int) -> np.ndarray:
    mask = np.zeros(priority.size, bool)
    mask[np.argpartition(priority, count - 1, axis=None)[:count]] = True
    return mask.reshape(priority.shape)


def _gaussian(size: Size, count: int, rng: np.random.Generator) -> np.ndarray:
    """A full centre, then a draw without replacement with weight exp(-r² / (2 x 0.15²)) + 0.25."""
    weight = np.exp(-(frequency_radius(size) ** 2) / (2 * 0.15**2)) + 0.25
    return _lowest(np.where(_centre(size, count), -1, rng.exponential(size=size) / weight), count)


def _radial(size: Size, count: int, rng: np.random.Generator) -> np.ndarray:
    """The fewest evenly spaced spokes that reach the count, at a random angle, less their outermost points."""
    turn, longest = rng.uniform(), max(size)
    reach = np.arange(-(longest // 2), longest // 2 + 1)
    mask = np.zeros(size, bool)
    for spokes in range(max(1, count // len(reach)), 4 * longest):
        angles = np.pi * (np.arange(spokes)[:, None] + turn) / spokes
        down, across = np.sin(angles), np.cos(angles)
        pace = reach / np.maximum(abs(down), abs(across))
        rows = np.rint(down * pace).astype(int) + size[0] // 2
        columns = np.rint(across * pace).astype(int) + size[1] // 2
        inside = (rows >= 0) & (rows < size[0]) & (columns >= 0) & (columns < size[1])
        mask[:] = False
        mask[rows[inside], columns[inside]] = True
        if mask.sum() >= count:
            break
    return _lowest(frequency_radius(size) + ~mask, count)


def _poisson(size: Size, count: int, rng: np.random.Generator) -> np.ndarray:
    """A full centre, then dart throwing with a disc that grows with frequency and shrinks until the count is met."""
    mask, reach = _centre(size, count), 12
    growth = 1 + 2 * frequency_radius(size)
    offsets = np.arange(-reach, reach + 1)
    cone = np.hypot(offsets[:, None], offsets)
    padded = np.full((size[0] + 2 * reach, size[1] + 2 * reach), float(reach))
    gap = padded[reach:-reach, reach:-reach]  # the distance to the nearest sample

    def take(row: np.integer, column: np.integer) -> None:
        window = padded[row : row + len(cone), column : column + len(cone)]
        np.minimum(window, cone, out=window)
        mask[row, column] = True

    for row, column in np.argwhere(mask):
        take(row, column)
    missing, disc = count - int(mask.sum()), 0.7 * np.sqrt(mask.size / count)
    while missing:
        for row, column in rng.permutation(np.argwhere(gap >= disc * growth)):
            if missing and gap[row, column] >= disc * growth[row, column]:
                take(row, column)
                missing -= 1
        disc *= 0.9
    return mask


def _uniform(size: Size, count: int, rng: np.random.Generator) -> np.ndarray:
    """Whole columns: a third of them in the centre, the rest evenly spaced from a random offset."""
    lines = max(1, round(count / size[0]))
    columns = _lowest(abs(np.arange(size[1]) - size[1] // 2), max(1, round(CENTRAL_SHARE * lines)))
    free, spread = np.flatnonzero(~columns), lines - columns.sum()
    columns[free[((np.arange(spread) + rng.uniform()) * len(free) / max(spread, 1)).astype(int)]] = True
    return np.tile(columns, (size[0], 1))


def _central_lines(size: Size, count: int) -> tuple[np.ndarray, float]:
    """fastMRI's fully sampled columns, and the share of the other columns that brings the total to ``count``.

    They are 8 % of all columns at a ratio of 1/4 and 4 % at 1/8, and in that proportion at any other.
    """
    lines, width = count / size[0], size[1]
    central = max(1, round(CENTRAL_SHARE * lines))
    columns = np.zeros(width, bool)
    first = (width - central + 1) // 2
    columns[first : first + central] = True
    return columns, max(0, lines - central) / max(1, width - central)


def _equispaced(size: Size, count: int, rng: np.random.Generator) -> np.ndarray:
    """fastMRI's ``equispaced_fraction``: its centre, then columns at one spacing from a random offset.

    Only the offsets that meet the count to within one column are drawn, or else those that come nearest.
    """
    centre, share = _central_lines(size, count)
    if not share:
        return np.tile(centre, (size[0], 1))
    choices = np.tile(centre, (round(1 / share), 1))
    for offset, columns in enumerate(choices):
        columns[np.rint(np.arange(offset, size[1] - 0.5, 1 / share)).astype(int)] = True
    misses = abs(choices.sum(1) - count / size[0])
    return np.tile(rng.choice(choices[misses <= max(1, misses.min())]), (size[0], 1))


def _random_lines(size: Size, count: int, rng: np.random.Generator) -> np.ndarray:
    """fastMRI's ``random``: its centre, then columns that are all equally likely. Here their number is fixed."""
    columns, share = _central_lines(size, count)
    free = np.flatnonzero(~columns)
    columns[rng.choice(free, round(share * len(free)), replace=False)] = True
    return np.tile(columns, (size[0], 1))


def _regular(size: Size, count: int, rng: np.random.Generator) -> np.ndarray:
    """As in a scanner's parallel imaging: every so many columns, and the rest of the count in the centre."""
    lines, width = max(1, round(count / size[0])), size[1]
    spacing = math.ceil(width / (0.85 * lines))
    from_centre = np.arange(width) - width // 2
    is_regular = (from_centre % spacing == rng.integers(spacing)) & (lines > 1)
    return np.tile(_lowest(np.where(is_regular, -1, abs(from_centre)), lines), (size[0], 1))


def _variable_density(size: Size, count: int, rng: np.random.Generator) -> np.ndarray:
    """A small full centre, then points whose density falls as a random power, from 1.5 to 6, toward the corners."""
    radius = frequency_radius(size)
    weight = (0.73 - radius) ** rng.uniform(1.5, 6)
    return _lowest(np.where(radius < 0.05, radius - 1, rng.exponential(size=size) / weight), count)


FAMILIES: dict[str, Callable[[Size, int, np.random.Generator], np.ndarray]] = {
    "gaussian": _gaussian,
    "radial": _radial,
    "poisson": _poisson,
    "uniform": _uniform,
    "equispaced": _equispaced,
    "random_lines": _random_lines,
    "regular": _regular,
    "variable_density": _variable_density,
}


def _with_calibration(mask: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    """``mask`` with the central 24 points along ``axes``, and all points along any other."""
    central = [slice(max(0, length // 2 - 12), length // 2 + 12) for length in mask.shape]
    mask[tuple(part if axis in axes else slice(None) for axis, part in enumerate(central))] = True
    return mask


def _fixed_lines(size: Size, factor: int) -> np.ndarray:
    """One column in ``factor``, the middle one among them, and the central 24."""
    columns = (np.arange(size[1]) - size[1] // 2) % factor == 0
    return _with_calibration(np.tile(columns, (size[0], 1)), axes=(1,))


def _fixed_points(size: Size, factor: int) -> np.ndarray:
    """One point in ``factor``, always the same ones and denser toward the centre, and the central 24x24."""
    radius = np.hypot(np.linspace(-1, 1, size[0])[:, None], np.linspace(-1, 1, size[1]))
    weight = (1.03 - radius / 2**0.5).ravel() ** 4
    mask = np.zeros(size, bool)
    mask.flat[np.random.default_rng(7).choice(mask.size, mask.size // factor, False, weight / weight.sum())] = True
    return _with_calibration(mask, axes=(0, 1))


# Masks that take no ratio and no seed: each one's pattern, and the factor by which it thins k-space.
FIXED: dict[str, tuple[Callable[[Size, int], np.ndarray], int]] = {
    "lines_4": (_fixed_lines, 4),
    "points_6": (_fixed_points, 6),
    "points_3": (_fixed_points, 3),
}


def read_mask(path: Path) -> np.ndarray:
    """Read a mask of two values, zero being unsampled, whose centre of k-space is in the middle or in the corner."""
    values = read_array(*split_key(path)).squeeze()
    if values.ndim != 2 or not values.any() or len(np.unique(values[values != 0])) > 1:
        raise UsageError(f"{path}: a mask is a 2-D array of zeros and one other value; this has shape {values.shape}")
    mask = values != 0
    if mask.all():
        return mask
    near = np.exp(-((frequency_radius(mask.shape) / 0.04) ** 2))
    middle, corner = (float((m * near).sum() / near.sum()) for m in (mask, np.fft.fftshift(mask)))
    if abs(middle - corner) < 0.1 and not np.array_equal(mask, np.fft.fftshift(mask)):
        raise UsageError(
            f"{path}: cannot tell whether the centre of k-space is in the middle or the corner, since both are sampled "
            f"alike ({middle:.0%} and {corner:.0%}); pass the centred array to bench.MRI in Python"
        )
    return mask if middle >= corner else np.fft.fftshift(mask)


def sampling_mask(kind: str | Path, size: Size, ratio: float = 0.25, seed: int = 0) -> np.ndarray:
    """A mask of a family in `FAMILIES` that samples ``ratio`` of k-space, one in `FIXED`, or that in a file."""
    size = (size[0], size[1])
    if kind in FIXED:
        pattern, factor = FIXED[str(kind)]
        return pattern(size, factor)
    if kind not in FAMILIES:
        if not split_key(kind)[0].is_file():
            raise unknown("mask", str(kind), [*FAMILIES, *FIXED, "or the path of a file"])
        mask = read_mask(Path(kind))
        if mask.shape != size:
            raise UsageError(f"{kind}: the mask is {mask.shape}, the images {size}; pass size={list(mask.shape)}")
        return mask
    if not 0 < ratio <= 1:
        raise UsageError(f"ratio={ratio}: the sampled share must lie in (0, 1]")
    return FAMILIES[str(kind)](size, max(1, round(ratio * size[0] * size[1])), np.random.default_rng(seed))
