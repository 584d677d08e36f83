"""The user's own coil maps: finding their axes, and reading them a slice at a time."""

import itertools

import numpy as np

from bench.data.axes import UNUSED, lengths_of, spread
from bench.data.formats import split_key
from bench.data.spectra import middle
from bench.data.stored import StoredArray
from bench.data.volume import Volume
from bench.errors import UsageError

BART_SETS = 4  # the dimension that BART keeps for sets of maps
USUAL_ORDERS = ("smchw", "hwcms", "shwcm")  # NumPy's; MATLAB's and BART's; BART's in 3-D


def _letters(array: StoredArray, volume: Volume) -> str:
    """The first order of axes whose lengths are the scan's. The k-space's own is tried first."""
    slices, coils, height, width = volume.shape
    own = volume.axes.replace("x", "s").replace(UNUSED, "").replace("r", "" if array.is_complex else "r")
    orders = [f"m{own}", f"{own}m", *USUAL_ORDERS] if own else USUAL_ORDERS
    heights = [height, volume.kept[0]] if volume.kept else [height]
    is_barts = array.path.suffix.lower() == ".cfl"
    counts_of_sets = [(*array.shape, *[1] * BART_SETS)[BART_SETS]] if is_barts else [1, 2]
    for order, sets, count, rows in itertools.product(orders, counts_of_sets, [slices, 1], heights):
        lengths = {"s": count, "m": sets, "c": coils, "h": rows, "w": width, "r": 2}
        letters = spread("".join(axis for axis in order if lengths[axis] > 1), array.shape)
        if letters and lengths_of(array.shape, letters, "smchw") == (count, sets, coils, rows, width):
            return letters
    raise UsageError(
        f"maps={array.path} has shape {tuple(length for length in array.shape if length > 1)}, and the scan has "
        f"{slices} slices, {coils} coils and {height}x{width} points; store the maps with the axes of the k-space"
    )


class OwnMaps:
    """One or two ``sets`` of maps for each slice, or the same for all slices."""

    def __init__(self, source: str, volume: Volume) -> None:
        self._array = StoredArray(*split_key(source))
        self._letters = _letters(self._array, volume)
        self._slices, self.sets, self.height = lengths_of(self._array.shape, self._letters, "smh")
        if self.sets > 2:
            raise UsageError(f"maps={self._array.path} holds {self.sets} sets of maps; pass one or two")

    def read(self, index: int, height: int) -> np.ndarray:
        """(sets, coils, height, W), from the central rows."""
        maps = self._array.part(self._letters, "mchw", s=index if self._slices > 1 else 0)
        return maps[:, :, middle(self.height, height)]
