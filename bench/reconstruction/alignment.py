"""Finding a sinogram's angles and its axis of rotation, or refusing to guess."""

import math
from typing import NamedTuple

import numpy as np

from bench.errors import UsageError
from bench.physics.geometry import evenly_spaced
from bench.reconstruction.consistency import Agreement, Consistency
from bench.reconstruction.views import is_cut_off, noise_deviation, shadow_radius


class Sweep(NamedTuple):
    span: float
    endpoint: bool = False


USUAL = (Sweep(180), Sweep(180, endpoint=True), Sweep(360), Sweep(360, endpoint=True))
UNUSUAL = tuple(Sweep(span) for span in (90, 120, 150, 170, 185, *range(190, 360, 10), 355, 365, 380, 400, 540, 720))
FEWEST_VIEWS = 12
MOST_UNCERTAINTY = 0.5  # of the axis, in cells
ANGLES_KEY = "pass angles=SPAN in degrees, angles=[FIRST,LAST], or angles=FILE with one angle for each view"
CENTRE_KEY = "pass centre=CELL, its place on the detector, counting from 0"


def _clearly_better(one: Agreement, other: Agreement) -> bool:
    """By more than chance, and by more than the flaws of a real scanner."""
    return math.log(other.misfit / one.misfit) > max(0.12, 2 * math.sqrt(2 / one.freedom))


def _consistency(sinogram: np.ndarray, guesses: list[np.ndarray], centre: float | None) -> Consistency:
    """The test is sharpest with the object's true radius, for which a blunt one first finds the axis roughly."""
    detectors = sinogram.shape[1]
    if centre is None:
        blunt = Consistency(sinogram, detectors, (detectors - 1) / 2)
        centre = min(map(blunt.agreement, guesses), key=lambda fit: fit.misfit).centre
    return Consistency(sinogram, shadow_radius(sinogram, centre), centre)


def _check_searchable(sinogram: np.ndarray, wanted: str, advice: str) -> None:
    if len(sinogram) < FEWEST_VIEWS:
        raise UsageError(f"cannot tell {wanted} from only {len(sinogram)} views; {advice}")
    if is_cut_off(sinogram):
        raise UsageError(f"cannot tell {wanted}, since the object is wider than the detector; {advice}")


def _noise_variance(sinogram: np.ndarray) -> float:
    """Even a simulation without noise has the errors of its pixel grid."""
    return max(noise_deviation(sinogram), 0.003 * sinogram.max()) ** 2


def _unexplained(sinogram: np.ndarray, consistency: Consistency, fit: Agreement) -> bool:
    """Whether much of the change from view to view is neither a turning object nor noise."""
    return fit.misfit > 0.05 * consistency.variation() and fit.misfit > 4 * _noise_variance(sinogram)


def find_angles(sinogram: np.ndarray, centre: float | None) -> np.ndarray:
    """The angles in degrees of (views, detectors) line integrals, if they are one of the `USUAL` sweeps."""
    _check_searchable(sinogram, "the angles", ANGLES_KEY + (", and centre=CELL" if centre is None else ""))
    degrees = {sweep: evenly_spaced(len(sinogram), *sweep) for sweep in USUAL + UNUSUAL}
    consistency = _consistency(sinogram, [degrees[sweep] for sweep in USUAL], centre)
    fits = {sweep: consistency.agreement(angles, centre) for sweep, angles in degrees.items()}

    def cost(sweep: Sweep) -> float:
        """The negative log-likelihood. Where the data hardly tell, the commoner sweep without an endpoint wins."""
        return fits[USUAL[0]].freedom / 2 * math.log(fits[sweep].misfit) + sweep.endpoint

    best = min(USUAL, key=cost)
    if consistency.variation() < 1.3 * _noise_variance(sinogram):
        return degrees[USUAL[0]]  # all views are alike, so every sweep gives the same picture
    outdone = any(_clearly_better(fits[sweep], fits[best]) for sweep in UNUSUAL)
    if outdone or _unexplained(sinogram, consistency, fits[best]):
        raise UsageError(f"the views do not fit parallel rays spread evenly over 180 or 360 degrees; {ANGLES_KEY}")
    rival = min((sweep for sweep in USUAL if sweep.span != best.span), key=cost)
    if cost(rival) - cost(best) < 10:
        raise UsageError(f"the views fit both 180 and 360 degrees; {ANGLES_KEY}")
    return degrees[best]


def find_centre(sinogram: np.ndarray, degrees: np.ndarray) -> float:
    """Where the axis falls on the detector. It is put at the middle if it cannot be told from there."""
    _check_searchable(sinogram, "where the axis of rotation is", CENTRE_KEY)
    consistency = _consistency(sinogram, [degrees], None)
    fit = consistency.agreement(degrees)
    if _unexplained(sinogram, consistency, fit):
        raise UsageError(f"at these angles the views agree on no axis of rotation; check angles=, or {CENTRE_KEY}")
    if fit.uncertainty > MOST_UNCERTAINTY:
        raise UsageError(f"the views leave open where the axis of rotation is; {CENTRE_KEY}")
    nearest = round(2 * fit.centre) / 2
    at_middle = nearest in ((sinogram.shape[1] - 1) / 2, sinogram.shape[1] // 2)
    tolerance = max(0.05, 3 * fit.uncertainty if at_middle else 0)
    return nearest if abs(fit.centre - nearest) < tolerance else round(fit.centre, 2)
