"""What the axes of an array of k-space stand for, as one letter each.

``s`` is the slices, ``c`` the coils, ``h`` and ``w`` the plane, ``r`` the real and imaginary parts, ``x`` the readout
of 3-D k-space, and ``m`` the sets of coil maps.
"""

from pathlib import Path

import numpy as np

from bench.errors import UsageError

UNUSED = "1"  # the letter of an axis of length 1 that has no name


def spread(names: str, shape: tuple[int, ...]) -> str | None:
    """A letter for every axis, from ``names`` for all of them or for those longer than 1. None if they do not fit."""
    if len(names) == len(shape):
        return names
    if len(names) != sum(length > 1 for length in shape):
        return None
    letters = iter(names)
    return "".join(next(letters) if length > 1 else UNUSED for length in shape)


def _bart_names(shape: tuple[int, ...]) -> str:
    """BART has three spatial axes and then the coils. In 2-D data one spatial axis has length 1."""
    spatial = "xhw" if sum(length > 1 for length in shape[:3]) == 3 else "hw"
    further = {"c": shape[3:4], "s": shape[4:]}
    return spatial + "".join(axis for axis, lengths in further.items() if max(lengths, default=1) > 1)


def _are_valid(names: str) -> bool:
    given = set(names)
    return len(given) == len(names) and {"h", "w"} <= given <= set("sxchwr") and not {"s", "x"} <= given


def kspace_axes(shape: tuple[int, ...], names: str | None, path: Path) -> str:
    """A letter for every axis, from the user's ``names``. Without them the array is BART's, or one plane."""
    names = names or (_bart_names(shape) if path.suffix.lower() == ".cfl" else "hw")
    letters = spread(names, shape) if _are_valid(names) else None
    if letters is None:
        raise UsageError(
            f"{path} has shape {tuple(length for length in shape if length > 1)}: name its axes with s (slices), "
            "c (coils), h, w, r (real, imaginary) and x (the readout of 3-D k-space), such as axes=chw, axes=hwc, "
            "axes=shw, axes=schw or axes=xhwc"
        )
    if "r" in letters and (parts := shape[letters.index("r")]) != 2:
        raise UsageError(f"{path}: the axis r has length {parts}, not 2")
    return letters


def lengths_of(shape: tuple[int, ...], letters: str, wanted: str) -> tuple[int, ...]:
    """The lengths of the ``wanted`` axes; 1 for one that is missing."""
    return tuple(shape[letters.index(axis)] if axis in letters else 1 for axis in wanted)


def in_order(array: np.ndarray, letters: str, wanted: str) -> np.ndarray:
    """``array`` with just the ``wanted`` axes, in that order. Real and imaginary parts are joined."""
    if "r" in letters:
        real, imaginary = np.moveaxis(array, letters.index("r"), 0)
        array, letters = real + 1j * imaginary, letters.replace("r", "")
    named = [letters.index(axis) for axis in wanted if axis in letters]
    return np.moveaxis(array, named, range(len(named))).reshape(lengths_of(array.shape, letters, wanted))
