"""The geometry in an ISMRMRD header, which fastMRI's files also carry.

It is read as plain XML. The ``ismrmrd`` package's parser refuses a header for any element that it lacks or does not
know, and anonymisers and converters cause both.
"""

from dataclasses import dataclass
from xml.etree import ElementTree

ROUNDING = 0.03  # fields of view and matrix sizes agree to within this share


@dataclass(frozen=True)
class Axis:
    """``encoded`` points give an image of as many pixels, of which the central ``kept`` are wanted.

    Attributes:
        pixel: its size in millimetres, or 1 if the header has none.
        centre: the number of the line through the centre of k-space.
    """

    encoded: int
    kept: int
    pixel: float
    centre: int


@dataclass(frozen=True)
class Encoding:
    """``calibration`` is how the lines for coil maps were taken, such as ``embedded`` or ``separate``."""

    readout: Axis
    phase: Axis
    partition: Axis
    trajectory: str
    calibration: str


def _text(element: ElementTree.Element, path: str) -> str:
    return element.findtext("/".join(f"{{*}}{name}" for name in path.split("/")), "").strip()


def _axis(encoding: ElementTree.Element, letter: str, step: int) -> Axis:
    """A matrix in ``reconSpace`` may also ask for interpolation, so what is kept follows from the fields of view."""
    spaces = ("encodedSpace", "reconSpace")
    encoded, shown = (round(float(_text(encoding, f"{space}/matrixSize/{letter}") or 0)) for space in spaces)
    encoded_view, shown_view = (float(_text(encoding, f"{space}/fieldOfView_mm/{letter}") or 0) for space in spaces)
    encoded = max(encoded, 1)
    kept = shown or encoded
    if encoded_view > 0 and shown_view > 0 and encoded_view != shown_view:
        by_view = round(encoded * shown_view / encoded_view)
        kept = kept if abs(by_view - kept) <= ROUNDING * kept else max(by_view, 1)
    kept = min(kept, encoded)
    view = shown_view if kept < encoded or encoded == 1 else encoded_view
    centre = _text(encoding, f"encodingLimits/kspace_encoding_step_{step}/center")
    return Axis(encoded, kept, view / kept if view > 0 else 1, int(centre or encoded // 2))


def read_encodings(header: bytes | str) -> list[Encoding]:
    return [
        Encoding(
            _axis(encoding, "x", 0),
            _axis(encoding, "y", 1),
            _axis(encoding, "z", 2),
            _text(encoding, "trajectory") or "cartesian",
            _text(encoding, "parallelImaging/calibrationMode"),
        )
        for encoding in ElementTree.fromstring(header).findall("{*}encoding")
    ]
