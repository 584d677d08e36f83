"""Parallel-beam projectors: (B, 1, N, N) images to (B, 1, views, detectors) sinograms, and back.

View ``v`` is at the angle ``t = pi v / views``. A pixel ``x`` to the right of the image's centre and ``y`` above it
falls ``x cos t + y sin t`` from the detector's centre. Pixels and detector cells have width 1.
"""

import functools
import importlib
import warnings
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from bench.errors import UsageError, unknown


@dataclass(frozen=True)
class Geometry:
    size: int
    views: int
    detectors: int

    @property
    def angles(self) -> np.ndarray:
        return np.pi * np.arange(self.views) / self.views


class Projector(Protocol):
    def project(self, x: Tensor) -> Tensor:
        """Line integrals."""

    def transpose(self, y: Tensor) -> Tensor:
        """The adjoint of `project`."""

    def smear(self, y: Tensor) -> Tensor:
        """Back-projection by linear interpolation, which FBP needs: the adjoint leaves a moiré at oblique views."""

    def smear_transpose(self, x: Tensor) -> Tensor:
        """The adjoint of `smear`."""


@functools.lru_cache(maxsize=12)
def _matrix(geometry: Geometry, role: str, dtype: torch.dtype, device: torch.device) -> Tensor:
    """The CSR matrix of one of `Projector`'s maps. Joseph's method gives a pixel a triangular footprint."""
    size, views, detectors = geometry.size, geometry.views, geometry.detectors
    axis = np.arange(size) - (size - 1) / 2
    cos, sin = np.cos(geometry.angles), np.sin(geometry.angles)
    position = (axis[None, :, None] * cos - axis[:, None, None] * sin).reshape(-1, views, 1) + (detectors - 1) / 2
    cell = np.floor(position) + np.arange(2)
    width = 1.0 if role.startswith("smear") else np.maximum(abs(cos), abs(sin))[:, None]
    weight = (1 - abs(cell - position) / width) / width
    kept = (weight > 0) & (cell >= 0) & (cell < detectors)
    ray = (cell + detectors * np.arange(views)[:, None]).astype(np.int32)
    starts = np.concatenate([[0], kept.sum((1, 2)).cumsum()]).astype(np.int32)
    matrix = scipy.sparse.csr_array((weight[kept], ray[kept], starts), (size * size, views * detectors))
    if role in ("project", "smear_transpose"):
        matrix = matrix.T.tocsr()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse (CSR tensor support is in beta|invariant checks are implicitly)")
        parts = map(torch.from_numpy, (matrix.indptr, matrix.indices, matrix.data))
        return torch.sparse_csr_tensor(*parts, matrix.shape, check_invariants=False).to(device, dtype)  # type: ignore


@dataclass(frozen=True)
class SparseProjector:
    """Joseph's projector as stored sparse matrices, on any device."""

    geometry: Geometry

    def _apply(self, role: str, data: Tensor, rows: int) -> Tensor:
        matrix, flat = _matrix(self.geometry, role, data.dtype, data.device), data.flatten(1)
        out = (matrix @ flat[0])[None] if len(data) == 1 else (matrix @ flat.T.contiguous()).T.contiguous()
        return out.reshape(len(data), 1, rows, -1)

    def project(self, x: Tensor) -> Tensor:
        return self._apply("project", x, self.geometry.views)

    def transpose(self, y: Tensor) -> Tensor:
        return self._apply("transpose", y, self.geometry.size)

    def smear(self, y: Tensor) -> Tensor:
        return self._apply("smear", y, self.geometry.size)

    def smear_transpose(self, x: Tensor) -> Tensor:
        return self._apply("smear_transpose", x, self.geometry.views)


class TorchRadonProjector:
    """torch-radon's CUDA projector (the carterbox fork), which the user installs."""

    def __init__(self, geometry: Geometry) -> None:
        try:
            torch_radon = importlib.import_module("torch_radon")
        except ImportError:
            raise UsageError(
                "projector=torch_radon needs CUDA and the torch-radon package (GPL-3, not on PyPI): build it from "
                "github.com/carterbox/torch-radon, or use projector=sparse"
            ) from None
        volume = torch_radon.Volume2D()
        volume.set_size(geometry.size, geometry.size)
        self._radon = torch_radon.ParallelBeam(geometry.detectors, geometry.angles.astype(np.float32), volume=volume)

    def project(self, x: Tensor) -> Tensor:
        return self._radon.forward(x.contiguous())

    def transpose(self, y: Tensor) -> Tensor:
        return self._radon.backward(y.contiguous())

    smear, smear_transpose = transpose, project


def make_projector(name: str, geometry: Geometry) -> Projector:
    projectors: dict[str, type[SparseProjector | TorchRadonProjector]] = {
        "sparse": SparseProjector,
        "torch_radon": TorchRadonProjector,
    }
    if name not in projectors:
        raise unknown("projector", name, projectors)
    return projectors[name](geometry)
