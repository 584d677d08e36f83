"""AdaptNet's Figure 1: a small filter brings a test image's spectrum toward the training set's mean."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import least_squares

from bench.data.datasets import Dataset, open_dataset
from bench.reporting.figures import figure_style

TAPS, TRAINING_IMAGES = 5, 20


def log_spectrum(image: np.ndarray) -> np.ndarray:
    return np.log(abs(np.fft.fftshift(np.fft.fft2(image, norm="ortho"))) + 1e-6)


def aligned(spectrum: np.ndarray, target: np.ndarray) -> np.ndarray:
    """``spectrum`` after the 5x5 filter that brings it nearest to ``target``; both are log spectra."""

    def filtered(taps: np.ndarray) -> np.ndarray:
        return spectrum + np.log(abs(np.fft.fftshift(np.fft.fft2(taps.reshape(TAPS, TAPS), spectrum.shape))) + 1e-6)

    delta = np.eye(1, TAPS**2, TAPS**2 // 2)[0]
    return filtered(least_squares(lambda taps: (filtered(taps) - target).ravel(), delta, max_nfev=15).x)


def spectrum_figure(dataset: Dataset, tests: Sequence[np.ndarray]) -> Figure:
    """A data set with no training split is compared with the bundled photographs, as the first title says."""
    source = dataset if "train" in dataset.splits else open_dataset("builtin:sample_photos")
    samples, size = source.samples("train", TRAINING_IMAGES), tests[0].shape
    mean = np.mean([log_spectrum(source.image(sample, size)) for sample in samples], 0)
    plots = [(f"Mean of {len(samples)} training\nimages of {source.name}", mean)]
    for number, spectrum in enumerate((log_spectrum(image) for image in tests if image.shape == size), 1):
        for title, shown in ((f"Test image {number}", spectrum), ("After a 5x5 filter", aligned(spectrum, mean))):
            plots.append((f"{title}\nRMS gap {np.sqrt(np.mean((shown - mean) ** 2)):.2f}", shown))
    with figure_style():
        figure = Figure((1.9 * len(plots) + 0.7, 2.7), layout="constrained")
        row = figure.subplots(1, len(plots), subplot_kw={"xticks": [], "yticks": []})
        for axes, (title, shown) in zip(row, plots, strict=True):
            picture = axes.imshow(shown, vmin=mean.min() - 1, vmax=np.percentile(mean, 99.9))
            axes.set_title(title)
        figure.colorbar(picture, ax=row, label="Log magnitude")
    return figure
