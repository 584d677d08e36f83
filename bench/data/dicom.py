"""One DICOM file: recognising it, which of its frames are scans, and their values. pydicom is imported on first use."""

from pathlib import Path
from typing import Any

import numpy as np

from bench.data.intensities import LUMINANCE, above_air
from bench.errors import UsageError
from bench.limits import MOST_FRAMES

FIRST_GROUPS = (b"\x02\x00", b"\x08\x00", b"\x00\x08")  # with which a file that has no preamble begins
UID_ROOT = b"1.2.840.10008."
OTHER_COMPONENTS = {"P", "PHASE", "PHASE MAP", "R", "REAL", "I", "IMAGINARY"}
GE_COMPONENT = 0x0043, 0x2F, "GEMS_PARM_01"  # a private field, which is 0 for a magnitude


def has_signature(path: Path) -> bool:
    """Whether the file begins as DICOM does, with or without the preamble."""
    with path.open("rb") as file:
        start = file.read(1024)
    return start[128:132] == b"DICM" or (start.startswith(FIRST_GROUPS) and UID_ROOT in start)


def read_file(path: Path, **options: Any) -> Any:
    """pydicom's data set. A file with no preamble does not state its encoding, so it gets the one that was found."""
    import pydicom
    from pydicom import uid

    if not has_signature(path):
        raise UsageError("it does not begin as a DICOM file does")
    scan = pydicom.dcmread(path, force=True, **options)
    if "TransferSyntaxUID" not in scan.file_meta:
        implicit, little_endian = scan.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian
        scan.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    return scan


def is_scan(header: Any) -> bool:
    """Directories, reports, segmentations and dose maps are not. An image that was cut short still is."""
    kind = header.file_meta.get("MediaStorageSOPClassUID") or header.SOPClassUID
    has_pixels = "Rows" in header or "Image" in kind.name
    return has_pixels and header.get("Modality") not in ("SEG", "RTDOSE")


def frame_count(header: Any) -> int:
    count = int(header.get("NumberOfFrames") or 1)
    if count > MOST_FRAMES:
        raise UsageError(f"it announces {count:,} frames, and a file holds at most {MOST_FRAMES:,}")
    return count


def _frame_fields(header: Any, frame: int, sequence: str) -> Any:
    """An enhanced file keeps fields in ``sequence``, for one frame or for all. A classic file has them at the top."""
    own = header.get("PerFrameFunctionalGroupsSequence") or []
    shared = header.get("SharedFunctionalGroupsSequence") or []
    for group in (*own[frame : frame + 1], *shared):
        if group.get(sequence):
            return group.get(sequence)[0]
    return header


def _is_magnitude(header: Any, frame: int) -> bool:
    fields = _frame_fields(header, frame, "MRImageFrameTypeSequence")
    kinds = list(fields.get("FrameType") or fields.get("ImageType") or [])
    if OTHER_COMPONENTS.intersection([*kinds[2:], fields.get("ComplexImageComponent")]):
        return False
    try:
        return header.get_private_item(*GE_COMPONENT).value not in (1, 2, 3)
    except KeyError:
        return True


def magnitude_frames(header: Any) -> list[int]:
    """The frames that are images. MR scanners also export phase maps, and real and imaginary parts."""
    frames = range(frame_count(header))
    return [frame for frame in frames if header.get("Modality") != "MR" or _is_magnitude(header, frame)]


def pixels(scan: Any) -> np.ndarray:
    """Rescaled values, as (H, W) or (frames, H, W). For CT these are Hounsfield units above air."""
    from pydicom.pixels import apply_color_lut, apply_modality_lut, pixel_array

    from bench.data.jpeg_plugin import plugin_for

    kept = magnitude_frames(scan)
    if not kept:
        raise ValueError("it holds a phase map, or a real or imaginary part, and no magnitude image")
    stored = pixel_array(scan, decoding_plugin=plugin_for(scan.file_meta.TransferSyntaxUID))
    if scan.PhotometricInterpretation == "PALETTE COLOR":
        return apply_color_lut(stored, scan)[..., :3] @ LUMINANCE
    if scan.SamplesPerPixel > 1:
        return stored.astype(np.float32) @ LUMINANCE
    frames = stored.reshape(-1, scan.Rows, scan.Columns)
    if len(frames) != frame_count(scan):
        raise ValueError(f"its header announces {frame_count(scan)} frames, and it holds {len(frames)}")
    values = np.empty((len(kept), scan.Rows, scan.Columns), np.float32)
    for place, frame in enumerate(kept):
        rescale = _frame_fields(scan, frame, "PixelValueTransformationSequence")
        values[place] = apply_modality_lut(frames[frame], rescale)
    values = values[0] if len(values) == 1 else values
    if scan.get("Modality") == "CT":
        return above_air(values)
    return values.max() - values if scan.PhotometricInterpretation == "MONOCHROME1" else values
