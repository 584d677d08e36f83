"""From a path to the measurements in it."""

from pathlib import Path

from bench.data.array_volumes import read_array_volume
from bench.data.formats import read_array
from bench.data.ismrmrd_volumes import ismrmrd_group, read_ismrmrd_volume
from bench.data.stored import StoredArray
from bench.data.volume import Volume
from bench.errors import UsageError
from bench.reconstruction import sinogram_files
from bench.reconstruction.request import KSPACE_KEYS, SINOGRAM_KEYS, Request
from bench.reconstruction.sinogram_files import Stored


def _read(path: Path, key: str | None, request: Request) -> Volume | Stored:
    if path.is_dir():
        return sinogram_files.from_folder(path, request)
    if key in (None, "exchange/data") and sinogram_files.is_data_exchange(path):
        return sinogram_files.from_data_exchange(path, request)
    if group := ismrmrd_group(path, key):
        request.refuse(["axes"], f"applies to arrays, and {path} is an ISMRMRD file")
        return read_ismrmrd_volume(path, group, request.select)
    request.refuse(["select"], f"applies to ISMRMRD files, and {path} holds an array")
    array = StoredArray(path, key)
    if "h" in request.axes if request.axes else array.is_complex:
        return read_array_volume(array, request.axes, request.shift)
    return sinogram_files.from_array(read_array(path, key, lambda *_: array.whole()).real, request, path)


def read_measurements(path: Path, key: str | None, request: Request) -> Volume | Stored:
    """A volume of k-space, or sinograms."""
    measurements = _read(path, key, request)
    if isinstance(measurements, Volume):
        request.refuse(SINOGRAM_KEYS, f"applies to sinograms, and {path} holds k-space")
        return measurements
    request.refuse(KSPACE_KEYS, f"applies to k-space, and {path} holds sinograms")
    if not measurements.values.any():
        raise UsageError(f"{path} holds only zeros")
    return measurements
