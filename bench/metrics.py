"""Image quality. Each function takes one (H, W) reconstruction and its truth, whose peak is 1.

Our convention is per image, after clipping the reconstruction to [0, 1]. Measured k-space is also scored inside the
body, and by fastMRI's convention. docs/results.md defines all three.
"""

import numpy as np
from scipy import ndimage
from skimage.metrics import structural_similarity

CONVENTION = "per image, clipped to [0, 1], peak 1"
LEAST_ERROR = 1e-20  # a perfect image scores 200 dB, so that means stay finite


def _clipped(image: np.ndarray) -> np.ndarray:
    return np.clip(image, 0, 1).astype(np.float64)


def _decibels(errors: np.ndarray) -> float:
    return float(-10 * np.log10(np.maximum(np.mean(errors**2), LEAST_ERROR)))


def psnr(image: np.ndarray, truth: np.ndarray) -> float:
    """The PSNR in dB of one (H, W) NumPy image, clipped to [0, 1], against a truth of peak 1."""
    return _decibels(_clipped(image) - truth)


def ssim(image: np.ndarray, truth: np.ndarray) -> float:
    """scikit-image's SSIM, with its default 7x7 window. The images are as for `psnr`."""
    return float(structural_similarity(_clipped(image), truth.astype(np.float64), data_range=1))


def nmse(image: np.ndarray, truth: np.ndarray) -> float:
    """The normalised mean squared error: ``|image - truth|² / |truth|²``."""
    return float(np.sum((_clipped(image) - truth) ** 2) / np.sum(truth.astype(np.float64) ** 2))


def hfen(image: np.ndarray, truth: np.ndarray) -> float:
    """The high-frequency error norm: ``|L (image - truth)| / |L truth|``.

    ``L`` is the 15x15 Laplacian of a Gaussian of 1.5 pixels (Ravishankar and Bresler 2011), with reflected borders.
    """
    error, detail = (
        np.linalg.norm(ndimage.gaussian_laplace(values, 1.5, radius=7))
        for values in (_clipped(image) - truth, truth.astype(np.float64))
    )
    return float(error / detail)


def body_of(truth: np.ndarray) -> np.ndarray:
    """Where the blurred truth exceeds 12 % of its 99th percentile, with the holes filled."""
    return ndimage.binary_fill_holes(ndimage.gaussian_filter(truth, 2) > 0.12 * np.percentile(truth, 99))


def _body_scores(image: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """A measured reference holds only noise outside the body, which no method should be asked to reproduce."""
    body = body_of(truth)
    _, similarity = structural_similarity(image, truth, data_range=1, full=True)
    return {"body_psnr": _decibels((image - truth)[body]), "body_ssim": float(similarity[body].mean())}


def _volume_terms(image: np.ndarray, truth: np.ndarray, volume_peak: float) -> dict[str, float]:
    """One slice's terms in fastMRI's figures for its volume, in units of the volume's peak."""
    image, truth = image / volume_peak, truth / volume_peak
    return {
        "volume_mse": max(float(np.mean((image - truth) ** 2)), LEAST_ERROR),
        "volume_energy": float(np.mean(truth**2)),
        "volume_ssim": float(structural_similarity(image, truth, data_range=1)),
    }


def scores(image: np.ndarray, truth: np.ndarray, volume_peak: float | None = None) -> dict[str, float]:
    """Every score of a row, by its column.

    For measured k-space pass ``volume_peak``: the peak of the slice's whole volume, on the scale of ``truth``.
    """
    found = {metric.__name__: metric(image, truth) for metric in (psnr, ssim, nmse, hfen)}
    if volume_peak is None:
        return found
    image, truth = image.astype(np.float64), truth.astype(np.float64)
    return found | _body_scores(image, truth) | _volume_terms(image, truth, volume_peak)
