"""The scans in a user's folder: whose they are, and what they are called in results."""

import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench.data import dicom
from bench.data.formats import is_dicom, is_nifti
from bench.data.notices import announce, counted
from bench.data.walk import readable_files
from bench.errors import UsageError
from bench.hashing import digest, file_digest

NOT_MAGNITUDES = "phase maps, and real or imaginary parts"
# NIfTI has no field for this, so dcm2niix and BIDS say it in the file's name.
NOT_MAGNITUDE_NAME = re.compile(r"(_(ph|phasediff|real|imaginary)|_part-(phase|real|imag)(_.*)?)\.nii(\.gz)?$")


class Source(NamedTuple):
    """A file of images. ``name`` and ``subject`` go into results."""

    name: str
    subject: str
    path: Path


def _place_in_series(header: Any) -> tuple[float, int, str]:
    across, down = np.reshape(header.get("ImageOrientationPatient") or np.zeros(6), (2, 3))
    depth = float(np.cross(across, down) @ np.array(header.get("ImagePositionPatient") or np.zeros(3)))
    return round(depth, 3), int(header.get("InstanceNumber") or 0), str(header.get("SOPInstanceUID"))


def _dicom_sources(paths: list[Path], passed_over: Counter[str]) -> list[Source]:
    """Slices in their order along each series. Names are hashes of UIDs: no patient field or file name gets out."""
    series, patients = defaultdict(list), defaultdict(set)
    for path in paths:
        try:
            header = dicom.read_file(path, stop_before_pixels=True)
            if not dicom.is_scan(header):
                passed_over["DICOM files that are no scans"] += 1
                continue
            magnitudes = dicom.magnitude_frames(header)
            place = _place_in_series(header)
        except UsageError as error:
            raise UsageError(f"{path}: cannot be read: {error}") from None
        except Exception as error:  # pydicom has many ways to report a damaged header
            raise UsageError(f"{path}: cannot be read: {type(error).__name__} in its DICOM header") from error
        passed_over[NOT_MAGNITUDES] += dicom.frame_count(header) - len(magnitudes)
        if magnitudes:
            uid = digest(str(header.get("SeriesInstanceUID")))[:8]
            series[uid].append((place, path))
            patients[str(header.get("PatientID") or header.get("StudyInstanceUID"))].add(uid)
    subjects = {uid: f"subject-{min(uids)}" for uids in patients.values() for uid in uids}
    return [
        Source(f"series-{uid}/{number:04}", subjects[uid], path)
        for uid in sorted(series)
        for number, (_, path) in enumerate(sorted(series[uid]), 1)
    ]


def is_clinical(path: Path) -> bool:
    """Files in these formats, and whatever lies beside them, are often named after patients."""
    return is_dicom(path) or is_nifti(path)


def named_by_content(sources: list[Source]) -> list[Source]:
    """The same files, each named by the start of its SHA-256. Copies of one file are numbered."""
    copies: Counter[str] = Counter()
    renamed = []
    for source in sources:
        name = f"file-{file_digest(source.path)[:12]}"
        copies[name] += 1
        renamed.append(source._replace(name=name if copies[name] == 1 else f"{name}-{copies[name]}"))
    return renamed


def sources_under(root: Path, keep_names: bool = False) -> list[Source]:
    """Every image file at or below ``root``. What is passed over is counted on standard error.

    A file is named by its path, unless it lies among DICOM or NIfTI files. ``keep_names`` is for the public sets,
    whose NIfTI files are named by codes.
    """
    base = root.parent if root.is_file() else root
    passed_over: Counter[str] = Counter()
    dicoms, others = [], []
    for path in readable_files(root, passed_over):
        name = path.relative_to(base).as_posix()
        if is_dicom(path):
            dicoms.append(path)
        elif NOT_MAGNITUDE_NAME.search(name):
            passed_over[NOT_MAGNITUDES] += 1
        else:
            others.append(Source(name, name, path))
    has_nifti = any(is_nifti(source.path) for source in others)
    if dicoms or (has_nifti and not keep_names):
        others = [source._replace(subject=source.name) for source in named_by_content(others)]
    sources = others + _dicom_sources(dicoms, passed_over)
    if not sources:
        passed = f"; passed over: {counted(passed_over)}" if passed_over.total() else ""
        raise UsageError(f"{root} holds no image in a known format (docs/data.md lists them){passed}")
    announce(root, passed_over)
    return sources
