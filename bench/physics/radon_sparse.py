"""Joseph's projector as stored sparse matrices.

A product with such a matrix waits on memory. Evenly spaced views look the same after the image is mirrored in up to
eight ways, so only the columns of an eighth of the pixels are stored, and applied to all the mirror images at once.
"""

import functools
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from bench.physics.geometry import Geometry, evenly_spaced

MOST_UNMIRRORED = 2**19  # pixels times views; a matrix this small stays in the cache as it is


Mirror = tuple[Callable[[np.ndarray], np.ndarray], int]


def _mirrors(geometry: Geometry) -> list[Mirror]:
    """The mirrors that leave the scan as it is. Each takes the view ``v`` of a full turn to the view ``pivot - v``."""
    views = geometry.views
    symmetric = geometry.centred and np.allclose(geometry.degrees, evenly_spaced(views), rtol=0, atol=1e-9)
    if not symmetric or geometry.size**2 * views <= MOST_UNMIRRORED:
        return []
    upright: list[Mirror] = [(np.fliplr, views), (np.flipud, 0)]
    return upright if views % 2 else [*upright, (np.transpose, -views // 2)]


def stored_shadows(geometry: Geometry) -> int:
    """About how many shadows, each of one pixel in one view, a matrix holds."""
    return geometry.size**2 * geometry.views // 2 ** len(_mirrors(geometry))


def _mirror_images(geometry: Geometry) -> tuple[np.ndarray, np.ndarray]:
    """Where each pixel and each ray goes under each symmetry of the scan: (pixels, mirrors) and (rays, mirrors)."""
    views = geometry.views
    pixels = [np.arange(geometry.size**2).reshape(geometry.size, -1)]
    half_turn = np.arange(views * geometry.detectors).reshape(views, -1)
    rays = [np.concatenate([half_turn, half_turn[:, ::-1]])]
    for mirror, pivot in _mirrors(geometry):
        pixels += [mirror(image) for image in pixels]
        rays += [turn[(pivot - np.arange(2 * views)) % (2 * views)] for turn in rays]
    return np.stack([image.ravel() for image in pixels], 1), np.stack([turn[:views].ravel() for turn in rays], 1)


def _shadows(geometry: Geometry, pixels: np.ndarray, smooth: bool) -> scipy.sparse.csr_array:
    """(pixels, rays): each pixel's triangular shadow, of half-width 1 if ``smooth``, and else as Joseph has it."""
    views, detectors, middle = geometry.views, geometry.detectors, (geometry.size - 1) / 2
    row, column = np.divmod(pixels[:, None], geometry.size)
    position = (column - middle) * np.cos(geometry.angles) - (row - middle) * np.sin(geometry.angles)
    position = position[..., None] + geometry.centre
    cell = np.floor(position) + np.arange(2)
    width = 1.0 if smooth else geometry.footprints[:, None]
    weight = (1 - abs(cell - position) / width) / width
    kept = (weight > 0) & (cell >= 0) & (cell < detectors)
    ray = (cell + detectors * np.arange(views)[:, None]).astype(np.int32)
    starts = np.concatenate([[0], kept.sum((1, 2)).cumsum()]).astype(np.int32)
    return scipy.sparse.csr_array((weight[kept], ray[kept], starts), (len(pixels), views * detectors))


@dataclass(frozen=True)
class _Product:
    """Lay the input's mirror images side by side, multiply them by ``matrix``, and add up each output's terms."""

    inputs: Tensor  # (the matrix's columns, mirrors): indices into the input
    matrix: Tensor
    terms: Tensor  # (terms, outputs): indices into the flattened product

    def __call__(self, data: Tensor) -> Tensor:
        images = len(data)
        values = data.flatten(1).T.squeeze(1)  # a vector is indexed and multiplied faster than one column
        mirrored = values.index_select(0, self.inputs.flatten()).view(len(self.inputs), -1)
        product = (self.matrix @ mirrored.squeeze(1)).reshape(-1, images).squeeze(1)
        terms = product.index_select(0, self.terms.flatten()).view(*self.terms.shape, images)
        return terms.sum(0).T.contiguous()


@functools.lru_cache(maxsize=12)
def _product(geometry: Geometry, forward: bool, smooth: bool, dtype: torch.dtype, device: torch.device) -> _Product:
    pixels, rays = _mirror_images(geometry)
    pixels = pixels[pixels[:, 0] == pixels.min(1)]  # one of each set of pixels that mirror each other
    matrix, mirrors = _shadows(geometry, pixels[:, 0], smooth), pixels.shape[1]
    if forward:
        repeats = (pixels == pixels[:, :1]).sum(1)  # a pixel on a mirror's line is its own image
        matrix = matrix.T.tocsr()
        matrix.data /= repeats[matrix.indices]
        inputs, terms = pixels, (rays.argsort(0) * mirrors + np.arange(mirrors)).T
    else:
        inputs, terms = rays, np.unique(pixels, return_index=True)[1][None]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse (CSR tensor support is in beta|invariant checks are implicitly)")
        starts, columns, values = map(torch.from_numpy, (matrix.indptr, matrix.indices, matrix.data))
        stored = torch.sparse_csr_tensor(starts, columns, values, matrix.shape, check_invariants=False)
        stored = stored.to(device, dtype)
    sources, summed = (torch.from_numpy(index.astype(np.int32, order="C")).to(device) for index in (inputs, terms))
    return _Product(sources, stored, summed)


@dataclass(frozen=True)
class SparseProjector:
    """A `bench.physics.radon.Projector` whose memory grows as pixels times views."""

    name: ClassVar[str] = "sparse"
    capturable: ClassVar[bool] = True
    geometry: Geometry

    def project(self, x: Tensor, smooth: bool = False) -> Tensor:
        product = _product(self.geometry, True, smooth, x.dtype, x.device)
        return product(x).view(len(x), 1, self.geometry.views, -1)

    def back_project(self, y: Tensor, smooth: bool = False) -> Tensor:
        product = _product(self.geometry, False, smooth, y.dtype, y.device)
        return product(y).view(len(y), 1, self.geometry.size, -1)
