"""Image quality: per image, after clipping the reconstruction to [0, 1], with peak 1."""

import numpy as np
from skimage.metrics import structural_similarity

CONVENTION = "per image, clipped to [0, 1], peak 1"


def psnr(image: np.ndarray, truth: np.ndarray) -> float:
    """PSNR in dB of one (H, W) image. A perfect image scores 200 dB, so that means stay finite."""
    error = np.mean((np.clip(image, 0, 1).astype(np.float64) - truth) ** 2)
    return float(-10 * np.log10(np.maximum(error, 1e-20)))


def ssim(image: np.ndarray, truth: np.ndarray) -> float:
    """scikit-image's SSIM of one (H, W) image, with its default 7x7 window."""
    return float(structural_similarity(np.clip(image, 0, 1).astype(np.float64), truth.astype(np.float64), data_range=1))
