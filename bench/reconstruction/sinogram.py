"""From a parallel-beam sinogram over 180 degrees to a physics."""

import math
from pathlib import Path

import numpy as np
import scipy.ndimage
import torch
from torch import Tensor

from bench.errors import UsageError
from bench.physics.ct import CT


def arrange(array: np.ndarray, axes: str | None, path: Path) -> np.ndarray:
    """(slices, views, detectors). Without ``axes``, the views of one sinogram are told by their all having one sum."""
    array = array.squeeze()
    if axes is None and array.ndim == 2:
        rows, columns = (sums.std() / (abs(sums).mean() or 1) for sums in (array.sum(1, float), array.sum(0, float)))
        if min(rows, columns) < 0.5 * max(rows, columns):
            axes = "vd" if rows < columns else "dv"
    if axes is None or len(axes) != array.ndim or sorted(axes) not in (["d", "v"], ["d", "s", "v"]):
        raise UsageError(
            f"{path} is real, of shape {array.shape}. For a sinogram, name its axes with s (slices), v (views) and "
            "d (detectors), such as axes=vd or axes=svd; for k-space as real and imaginary parts, such as axes=hwr"
        )
    array = array.transpose([axes.index(axis) for axis in "svd" if axis in axes])
    return array.reshape(-1, *array.shape[-2:])


def sinogram_problem(
    raw: np.ndarray, noise: float | None, scale: float | None, size: int | None
) -> tuple[Tensor, CT, float]:
    """For one slice, (views, detectors): the measurement at peak 1, its physics, and what it was divided by."""
    unit, (views, detectors) = float(abs(raw).max()), raw.shape
    y = torch.from_numpy((raw / unit).astype(np.float32))[None, None]
    geometry = {"size": size or math.floor(detectors / math.sqrt(2)), "views": views, "detectors": detectors}
    fbp = CT(i0=None, **geometry).start(y)[0, 0].numpy()
    peak = scale / unit if scale else float(scipy.ndimage.gaussian_filter(fbp, 1).max())
    # Third differences along the detector cancel smooth signal, and have 20 times the noise's variance.
    estimate = float(y.diff(3).abs().median()) / 0.6745 / math.sqrt(20)
    sigma = (estimate if noise is None else noise / unit) / peak
    return y / peak, CT(i0=None, sigma=sigma, **geometry), peak * unit
