"""What a parallel-beam projector offers, and the choice of one."""

from typing import ClassVar, Protocol

from torch import Tensor

from bench.errors import unknown
from bench.physics.geometry import Geometry
from bench.physics.radon_fourier import FourierProjector
from bench.physics.radon_sparse import SparseProjector, stored_shadows
from bench.physics.radon_torch import TorchRadonProjector

MOST_STORED = 2**20  # shadows; beyond about this many the Fourier projector is the faster one on a CPU


class Projector(Protocol):
    """Maps (B, 1, N, N) images to (B, 1, views, detectors) sinograms, and back.

    A pixel casts the triangular shadow of Joseph's method. With ``smooth`` the triangle is widened to that of linear
    interpolation, which FBP needs: the narrower one leaves a moiré at oblique views.
    """

    name: ClassVar[str]
    capturable: ClassVar[bool]  # whether it can be part of a CUDA graph

    def project(self, x: Tensor, smooth: bool = False) -> Tensor:
        """Line integrals."""

    def back_project(self, y: Tensor, smooth: bool = False) -> Tensor:
        """The adjoint of `project`."""


def make_projector(name: str, geometry: Geometry) -> Projector:
    """``auto`` is ``sparse`` for a small scan, and ``fourier`` for a large one."""
    sparse, fourier = SparseProjector(geometry), FourierProjector(geometry)
    by_size = sparse if stored_shadows(geometry) <= MOST_STORED else fourier
    if name == "torch_radon":
        return TorchRadonProjector(by_size)
    projectors: dict[str, Projector] = {"auto": by_size, "sparse": sparse, "fourier": fourier}
    if name not in projectors:
        raise unknown("projector", name, [*projectors, "torch_radon"])
    return projectors[name]
