"""Finding the scans in a user's folder, and whose they are."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.data.formats import is_dicom, reader_for
from bench.errors import UsageError
from bench.hashing import digest


class Source(NamedTuple):
    """A file of images. ``name`` and ``subject`` go into results."""

    name: str
    subject: str
    path: Path


def _dicom_sources(paths: list[Path]) -> list[Source]:
    """Slices in their order along each series. Names are hashes of UIDs: no patient field or file name gets out."""
    import pydicom

    series, patients = defaultdict(list), defaultdict(set)
    for path in paths:
        try:
            header = pydicom.dcmread(path, stop_before_pixels=True)
            kind = header.file_meta.MediaStorageSOPClassUID.name
            if "Rows" not in header and "Image" not in kind:  # DICOMDIR, reports
                continue
            across, down = np.reshape(header.get("ImageOrientationPatient") or np.zeros(6), (2, 3))
            depth = float(np.cross(across, down) @ np.array(header.get("ImagePositionPatient") or np.zeros(3)))
            order = round(depth, 3), int(header.get("InstanceNumber") or 0), str(header.get("SOPInstanceUID"))
        except Exception as error:  # pydicom has many ways to report a damaged header
            raise UsageError(f"{path}: cannot be read: {type(error).__name__} in its DICOM header") from error
        uid = digest(str(header.get("SeriesInstanceUID")))[:8]
        series[uid].append((order, path))
        patients[str(header.get("PatientID") or header.get("StudyInstanceUID"))].add(uid)
    subjects = {uid: f"subject-{min(uids)}" for uids in patients.values() for uid in uids}
    return [
        Source(f"series-{uid}/{number:04}", subjects[uid], path)
        for uid in sorted(series)
        for number, (_, path) in enumerate(sorted(series[uid]), 1)
    ]


def sources_under(root: Path) -> list[Source]:
    """Every image file at or below ``root``. Hidden files and unknown formats are passed over."""
    base = root.parent if root.is_file() else root
    names = {path: path.relative_to(base) for path in ([root] if root.is_file() else sorted(root.rglob("*")))}
    files = [
        path
        for path, name in names.items()
        if path.is_file() and not any(part.startswith((".", "__MACOSX")) for part in name.parts) and reader_for(path)
    ]
    dicoms = {path for path in files if is_dicom(path)}
    sources = [Source(names[path].as_posix(), names[path].as_posix(), path) for path in files if path not in dicoms]
    sources += _dicom_sources(sorted(dicoms)) if dicoms else []
    if not sources:
        raise UsageError(f"{root} holds no image in a known format (docs/data.md lists them)")
    return sources
