"""Finding one image in two splits, whatever its files' names, formats and scales."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations

import numpy as np
import PIL.Image

THUMBNAIL = (16, 16)
TOLERANCE = 1 / 255  # of the peak, so that a copy that was saved in 8 bits is still the same image


def _thumbnail(image: np.ndarray) -> np.ndarray:
    """Means over blocks, so two thumbnails never differ by more than their images do."""
    return np.asarray(PIL.Image.fromarray(image).resize(THUMBNAIL, PIL.Image.Resampling.BOX)).ravel()


def _are_alike(first: np.ndarray, second: np.ndarray) -> bool:
    return first.shape == second.shape and bool(abs(first - second).max() <= TOLERANCE)


def find_twins[K, T](groups: Mapping[K, Sequence[T]], image: Callable[[T], np.ndarray]) -> dict[K, T]:
    """The first two items of different groups whose images are alike in every pixel, under their groups' keys.

    Only thumbnails are kept in memory. Images are read again where those agree.
    """
    from scipy.spatial import KDTree

    trees = {key: KDTree([_thumbnail(image(item)) for item in items]) for key, items in groups.items() if items}
    for first, second in combinations(trees, 2):
        candidates = trees[first].query_ball_tree(trees[second], TOLERANCE, p=np.inf)
        for item, indices in zip(groups[first], candidates, strict=True):
            for other in (groups[second][index] for index in indices):
                if _are_alike(image(item), image(other)):
                    return {first: item, second: other}
    return {}
