"""Where the rays of a parallel-beam scan go.

At the angle ``t``, a pixel ``x`` to the right of the image's middle and ``y`` above it falls on the detector at
``centre + x cos t + y sin t``. Pixels and detector cells have width 1, and the first cell's middle is at 0.
"""

from dataclasses import dataclass

import numpy as np

DECIMALS = 6  # angles in degrees that agree to this many decimals are the same
WEDGE = 4  # a gap between directions that is this many times wider than any other was not scanned


@dataclass(frozen=True)
class Geometry:
    """A square image of side ``size``, with the axis of rotation at its middle and at ``centre`` on the detector."""

    size: int
    degrees: tuple[float, ...]
    detectors: int
    centre: float

    @property
    def views(self) -> int:
        return len(self.degrees)

    @property
    def centred(self) -> bool:
        return self.centre == (self.detectors - 1) / 2

    @property
    def angles(self) -> np.ndarray:
        """In radians."""
        return np.radians(self.degrees)

    @property
    def footprints(self) -> np.ndarray:
        """For each view, the half-width of a pixel's triangular shadow in Joseph's method."""
        return np.maximum(abs(np.cos(self.angles)), abs(np.sin(self.angles)))

    def coverage(self) -> tuple[np.ndarray, np.ndarray]:
        """For each view, the arc of directions that it stands for, and the wider gap beside it, in radians.

        A view stands for half of the gap on either side. Views that repeat or oppose each other share one arc.
        """
        directions, which, repeats = np.unique(
            wrapped(np.array(self.degrees), 180), return_inverse=True, return_counts=True
        )
        after = np.radians(np.diff(directions, append=directions[0] + 180))
        if len(after) > 1:
            runner_up = np.sort(after)[-2]
            after[after > WEDGE * runner_up] = runner_up
        before = np.roll(after, 1)
        arcs = (before + after) / 2 / repeats
        return arcs[which], np.maximum(before, after)[which]


def wrapped(degrees: np.ndarray, period: float) -> np.ndarray:
    """Angles in ``[0, period)``, rounded so that equal directions compare as equal."""
    return (degrees % period).round(DECIMALS) % period


def evenly_spaced(views: int, span: float = 180, endpoint: bool = False) -> np.ndarray:
    """Angles in degrees from 0. The last is at ``span`` with ``endpoint``, and else one step short of it."""
    return np.linspace(0, span, views, endpoint=endpoint)
