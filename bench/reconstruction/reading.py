"""From a path to the measurements in it."""

from pathlib import Path

import numpy as np

from bench.data.formats import read_array, read_fastmri_kspace
from bench.data.kspace import arrange
from bench.errors import UsageError
from bench.reconstruction import kspace, sinogram_files
from bench.reconstruction.request import SINOGRAM_KEYS, Request
from bench.reconstruction.scan import Scan
from bench.reconstruction.sinogram import SinogramScan


def _read(path: Path, key: str | None, request: Request) -> np.ndarray | sinogram_files.Stored:
    """Complex (slices, coils, H, W) for k-space."""
    if path.is_dir():
        return sinogram_files.from_folder(path, request)
    if key in (None, "exchange/data") and sinogram_files.is_data_exchange(path):
        return sinogram_files.from_data_exchange(path, request)
    array = read_array(path, key, read_fastmri_kspace if path.suffix.lower() == ".h5" else None)
    is_kspace = "h" in request.axes if request.axes else np.iscomplexobj(array)
    if not is_kspace:
        return sinogram_files.from_array(array.real, request, path)
    for name in SINOGRAM_KEYS:
        if getattr(request, name) != Request.model_fields[name].default:
            raise UsageError(f"{name}= applies to sinograms, and {path} holds k-space")
    slices = arrange(array, request.axes, path)
    return slices[request.chosen(len(slices))]


def read_scan(path: Path, key: str | None, request: Request) -> Scan:
    stored = _read(path, key, request)
    if not (stored if isinstance(stored, np.ndarray) else stored.values).any():
        raise UsageError(f"{path} holds only zeros")
    return kspace.KSpaceScan(stored, request) if isinstance(stored, np.ndarray) else SinogramScan(stored, request)
