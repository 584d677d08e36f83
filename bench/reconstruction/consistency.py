"""How well a sinogram agrees with itself under a guess of its angles and its axis.

Take each view's spectrum about the axis. The view from the opposite side is its mirror image, and so has the conjugate
spectrum. As a function of the angle, the real part therefore holds only even harmonics, and the imaginary part only odd
ones. An object of radius ``r`` has next to none beyond the harmonic ``2 pi f r`` at the frequency ``f``. What a fit of
these harmonics leaves over is noise if the guess is right, and more if it is wrong (Helgason and Ludwig's conditions).
"""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

MOST_FREQUENCIES = 24
COARSE_STEP, FINE_STEP = 0.25, 0.01  # of the search for the axis, in cells


@dataclass(frozen=True)
class Agreement:
    """What is left over with the axis at ``centre``, whose standard error is ``uncertainty``.

    ``misfit`` is the variance of white noise in the sinogram that would leave as much. ``freedom`` counts the values
    that it was estimated from.
    """

    misfit: float
    freedom: int
    centre: float
    uncertainty: float


def _harmonics(degrees: np.ndarray, orders: np.ndarray) -> np.ndarray:
    """An orthonormal basis, (views, functions), of the sines and cosines of these multiples of the angle."""
    phases = np.outer(np.radians(degrees), orders)
    return scipy.linalg.orth(np.hstack([np.cos(phases), np.sin(phases)]), 1e-6)


class Consistency:
    """For a (views, detectors) sinogram of an object within ``radius`` cells of an axis that is ``near`` a cell."""

    def __init__(self, sinogram: np.ndarray, radius: float, near: float) -> None:
        views, detectors = sinogram.shape
        frequencies = np.arange(1, MOST_FREQUENCIES + 1) / (4 * radius)
        highest = 2 * np.pi * frequencies * radius
        orders = np.ceil(highest + 2 * np.cbrt(highest)).astype(int)  # the Bessel functions' tails reach further
        usable = (orders < 0.75 * views) & (frequencies < 0.25)
        usable[0] = True
        self._frequencies, self._orders = frequencies[usable], orders[usable]
        waves = np.exp(-2j * np.pi * np.outer(np.arange(detectors), self._frequencies))
        self._spectra = sinogram @ waves * np.sqrt(2 / detectors)
        self._rounding = 1e-12 * abs(self._spectra).max() ** 2
        self._centres = np.arange(max(0, near - radius / 2), min(detectors - 1, near + radius / 2), COARSE_STEP)

    def variation(self) -> float:
        """The misfit of taking all views as the same."""
        return float(np.exp(np.log(self._spectra.var(0) / 2 + self._rounding).mean()))

    def agreement(self, degrees: np.ndarray, centre: float | None = None) -> Agreement:
        """With the axis at ``centre``, or else where the views agree best."""
        means, swings, freedom = [], [], []
        for spectrum, order in zip(self._spectra.T, self._orders, strict=True):
            bases = [_harmonics(degrees, np.arange(first, order + 1, 2)) for first in (0, 1)]
            even, odd = (spectrum - basis @ (basis.T @ spectrum) for basis in bases)
            # With the spectrum turned by the phase p, |Re even|² + |Im odd|² is mean + Re(swing exp(2ip)).
            means.append((abs(even) ** 2 + abs(odd) ** 2).sum() / 2)
            swings.append((even**2 - odd**2).sum() / 2)
            freedom.append(max(1, sum(len(basis) - basis.shape[1] for basis in bases)))

        def log_misfit(centres: np.ndarray) -> np.ndarray:
            """Each frequency has a noise level of its own, hence the logarithm."""
            turned = np.exp(4j * np.pi * np.outer(centres, self._frequencies))
            left_over = np.maximum(means + (turned * swings).real, self._rounding)
            return np.log(left_over / freedom).mean(1)

        if centre is None:
            coarse = self._centres[log_misfit(self._centres).argmin()]
            fine = coarse + np.arange(-COARSE_STEP, COARSE_STEP, FINE_STEP)
            centre = float(fine[log_misfit(fine).argmin()])
        left, best, right = log_misfit(centre + COARSE_STEP * np.array([-1, 0, 1]))
        curvature = max((left + right - 2 * best) / COARSE_STEP**2, 1e-12)
        return Agreement(float(np.exp(best)), sum(freedom), centre, float(np.sqrt(2 / (curvature * sum(freedom)))))
