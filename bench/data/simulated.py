"""Simulated coils and k-space, for where no measured scan is at hand."""

import numpy as np

from bench.data.spectra import transform

RING_RADIUS = 1.5  # in half widths of the image
NOISE = 0.01  # in each real component, for an image of peak 1


def birdcage(coils: int, size: tuple[int, ...]) -> np.ndarray:
    """A ring of coils (a birdcage) with unit sum of squares: complex64 (coils, H, W)."""
    angles = np.arange(coils)[:, None, None] * (2 * np.pi / coils)
    rows, columns = ((np.arange(n) - n / 2) / (n / 2) for n in size)
    across, down = columns - RING_RADIUS * np.cos(angles), rows[:, None] - RING_RADIUS * np.sin(angles)
    maps = np.exp(1j * (np.arctan2(across, -down) - angles)) / np.hypot(across, down)
    return (maps / np.linalg.norm(maps, axis=0)).astype(np.complex64)


def simulated_kspace(images: np.ndarray, coils: int) -> np.ndarray:
    """Full k-space (slices, coils, H, W) of real (slices, H, W), with a smooth phase and a little fixed noise."""
    down, across = (np.linspace(-1, 1, n) for n in images.shape[1:])
    phase = np.exp(1j * (1.5 * across + down[:, None] ** 2))
    clean = transform(birdcage(coils, images.shape[1:]) * (images * phase)[:, None])
    noise = np.random.default_rng(0).normal(0, NOISE, (2, *clean.shape))
    return (clean + noise[0] + 1j * noise[1]).astype(np.complex64)
