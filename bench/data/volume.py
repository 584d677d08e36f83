"""Measured k-space as a stack of slices that are read one at a time, whatever the file."""

import tempfile
import weakref
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field

import numpy as np

from bench.data.spectra import SPLIT, along, edge_over_middle, middle

BART_SLICES = 13  # the dimension that BART keeps for slices

Read = Callable[[int], np.ndarray]


@dataclass(frozen=True)
class Layout:
    """Where a volume's (slices, H, W) lie: the voxel's sides in millimetres, and the dimensions in a file of BART's."""

    voxel: tuple[float, float, float] = (1, 1, 1)
    bart_dimensions: tuple[int, ...] = (BART_SLICES, 0, 1)


@dataclass(frozen=True)
class Volume:
    """``read(index)`` gives one slice of ``shape``, which is (slices, coils, H, W), with zeros where it has no sample.

    Attributes:
        kept: the central rows and columns of the image that the header asks for. The rows are the readout.
        axes: the letters of the stored array, if it is one.
        calibration: reads a slice of a separate scan that is only for the coil maps.
        noise_samples: (coils, n), from a scan without excitation.
        findings: lines that say what was read.
    """

    shape: tuple[int, ...]
    read: Read
    kept: tuple[int, int] | None = None
    layout: Layout = field(default_factory=Layout)
    axes: str = ""
    calibration: Read | None = None
    noise_samples: np.ndarray | None = None
    findings: tuple[str, ...] = ()


class AlongReadout:
    """3-D k-space after the inverse FFT along its readout, where each position is a slice of 2-D k-space.

    It is kept in a temporary file, since every slice needs all of the input.

    Args:
        parts: each is (readout, n, ...). They are joined along their second axis.
        shape: that of the result. If it is shorter than the readout, the ends are dropped.
        shifted: whether the image needs an ``ifftshift`` along the readout. By default, if it is split in two.
    """

    def __init__(self, parts: Iterable[np.ndarray], shape: tuple[int, ...], shifted: bool | None = None) -> None:
        import h5py
        import scipy.fft

        temporary = ExitStack()
        weakref.finalize(self, temporary.close)
        file = temporary.enter_context(h5py.File(temporary.enter_context(tempfile.TemporaryFile()), "w"))  # noqa: SIM115
        self._values = file.create_dataset("values", shape, np.complex64)
        done, power = 0, np.zeros(shape[0])
        for part in parts:
            images = along(scipy.fft.ifft, part, 0)[middle(len(part), shape[0])]
            self._values[:, done : done + part.shape[1]] = images
            power += np.square(abs(images), dtype=float).reshape(len(images), -1).sum(1)
            done += part.shape[1]
        is_shifted = edge_over_middle(power) > SPLIT if shifted is None else shifted
        self._order = np.fft.ifftshift(np.arange(shape[0])) if is_shifted else np.arange(shape[0])

    def __call__(self, index: int) -> np.ndarray:
        return self._values[self._order[index]]
