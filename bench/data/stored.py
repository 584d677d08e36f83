"""An array in a file, read a part at a time where the format allows that."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from bench.data.axes import in_order
from bench.data.formats import (
    check_size,
    choose_array,
    hdf5_shapes,
    is_matlab,
    joined_parts,
    map_bart,
    read_array,
    reading,
)


def is_hdf5(path: Path) -> bool:
    """Under any name. MATLAB's files do not count."""
    import h5py

    return h5py.is_hdf5(path) and not is_matlab(path)


class StoredArray:
    """A .npy, .cfl or HDF5 file is opened anew for each part, so that none of it stays in memory.

    Attributes:
        name: the array's name, in an HDF5 file. Without ``key`` it is fastMRI's ``kspace``, or the only array.
    """

    def __init__(self, path: Path, key: str | None) -> None:
        self.path, self.name = path, key
        with reading(path):
            self._open = self._opener(path.suffix.lower())
            with self._open() as array:
                self.shape: tuple[int, ...] = array.shape
                self.is_complex = array.dtype.kind == "c" or bool(array.dtype.names)

    def _opener(self, ending: str) -> Callable[[], AbstractContextManager[Any]]:
        if ending == ".npy":
            return lambda: nullcontext(np.load(self.path, mmap_mode="r"))
        if ending == ".cfl":
            return lambda: nullcontext(map_bart(self.path))
        if is_hdf5(self.path):
            return self._in_hdf5
        whole = read_array(self.path, self.name)
        return lambda: nullcontext(whole)

    @contextmanager
    def _in_hdf5(self) -> Iterator[Any]:
        import h5py

        with h5py.File(self.path) as file:
            shapes = hdf5_shapes(file)
            key = self.name.strip("/") if self.name else "kspace" if "kspace" in shapes else None
            self.name = choose_array(shapes, key)
            yield file[self.name]

    def whole(self) -> np.ndarray:
        with reading(self.path), self._open() as array:
            check_size(array.shape)
            return joined_parts(array[()])

    def part(self, letters: str, wanted: str, **indices: int) -> np.ndarray:
        """The ``wanted`` axes at one index of others, as in ``part("schw", "chw", s=3)``."""
        at = tuple(slice(indices[axis], indices[axis] + 1) if axis in indices else slice(None) for axis in letters)
        with reading(self.path), self._open() as array:
            return np.require(in_order(joined_parts(array[at]), letters, wanted), requirements=("C", "W", "E"))
