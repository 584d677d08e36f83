"""torch-radon's CUDA kernels (the carterbox fork), which the user installs.

Its back-projection is not the adjoint of its projection, so the two cannot serve gradients or conjugate gradients. It
therefore does the two jobs that need no adjoint: it simulates the scan, and it back-projects for FBP.
"""

import functools
import importlib
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from bench.errors import UsageError
from bench.physics.geometry import Geometry
from bench.physics.radon_fourier import FourierProjector
from bench.physics.radon_sparse import SparseProjector


@functools.lru_cache(maxsize=4)
def _beams(library: Any, geometry: Geometry) -> Any:
    """The library's projector. It cannot be copied or pickled, so no physics holds it."""
    volume = library.Volume2D()
    volume.set_size(geometry.size, geometry.size)
    return library.ParallelBeam(geometry.detectors, geometry.angles.astype(np.float32), volume=volume)


def _library() -> Any:
    try:
        return importlib.import_module("torch_radon")
    except ImportError:
        raise UsageError(
            "projector=torch_radon needs CUDA and the torch-radon package (GPL-3): install carterbox-torch-radon with "
            "conda, build it from github.com/carterbox/torch-radon, or leave the key out"
        ) from None


@dataclass(frozen=True)
class TorchRadonProjector:
    """A `bench.physics.radon.Projector` that leaves to ``exact`` whatever needs an adjoint."""

    name: ClassVar[str] = "torch_radon"
    capturable: ClassVar[bool] = False  # its kernels run on CUDA's legacy default stream
    exact: SparseProjector | FourierProjector

    def __post_init__(self) -> None:
        _library()
        geometry = self.exact.geometry
        if not geometry.centred:
            raise UsageError(f"centre={geometry.centre}: projector=torch_radon needs the axis at the detector's middle")

    def _call(self, kernel: str, data: Tensor) -> Tensor:
        on_gpu = data.cuda() if data.is_cpu and torch.cuda.is_available() else data
        beams = _beams(_library(), self.exact.geometry)
        return getattr(beams, kernel)(on_gpu.float().contiguous()).to(data)

    def scan(self, x: Tensor) -> Tensor:
        """The library's own line integrals."""
        return self._call("forward", x)

    def project(self, x: Tensor, smooth: bool = False) -> Tensor:
        return self.exact.project(x, smooth)

    def back_project(self, y: Tensor, smooth: bool = False) -> Tensor:
        return self._call("backward", y) if smooth else self.exact.back_project(y)
