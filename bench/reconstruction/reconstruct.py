"""`bench.reconstruct`: from a file of measurements to a file of images."""

from pathlib import Path
from typing import Any

import numpy as np

from bench import ownership
from bench.data.formats import split_key
from bench.data.volume import Volume
from bench.errors import UsageError
from bench.hashing import digest
from bench.progress import printer
from bench.reconstruction.destination import Destination
from bench.reconstruction.job import Job
from bench.reconstruction.kspace import KSpaceScan
from bench.reconstruction.output import check_output, output_paths, write_bart_header, write_images, write_preview
from bench.reconstruction.reading import read_measurements
from bench.reconstruction.request import Request
from bench.reconstruction.scan import Scan
from bench.reconstruction.sinogram import SinogramScan
from bench.reconstruction.solver import Solver
from bench.settings import validated


def _plain(value: Any) -> Any:
    """A key's value as the command line would give it."""
    return str(value) if isinstance(value, Path) else value.tolist() if isinstance(value, np.ndarray) else value


def _check_paths(targets: list[Path], source: Path, request: Request) -> None:
    """At once, since a large file takes a while to read."""
    inputs = [source, *(split_key(name)[0] for name in (request.maps, request.state) if name)]
    if missing := [path for path in inputs if not path.exists()]:
        raise UsageError(f"{missing[0]} does not exist")
    for target in targets:
        if target.resolve() in (path.resolve() for path in inputs):
            raise UsageError(f"writing {target} would overwrite the input")
        if [path.resolve() for path in targets].count(target.resolve()) > 1:
            raise UsageError(f"save_state={target} is also where the images go")
        ownership.check(target)


def _open(path: Path, array_name: str | None, request: Request) -> tuple[Scan, Solver]:
    measurements = read_measurements(path, array_name, request)
    if isinstance(measurements, Volume):
        solver = Solver(request, KSpaceScan.modality)
        return KSpaceScan(measurements, request, solver.images), solver
    solver = Solver(request, SinogramScan.modality)
    return SinogramScan(measurements, request), solver


def reconstruct(source: str | Path, out: str | Path, *, quiet: bool = False, **keys: Any) -> np.ndarray:
    """Reconstruct ``source`` into ``out``, and return the images: (slices, H, W) in the input's scale.

    Each finished slice is kept on disk until ``out`` is written, so the same call goes on after an interruption.
    """
    request = validated(Request, {key: _plain(value) for key, value in keys.items()}, "reconstruct")
    (path, array_name), out, say = split_key(source), Path(out).expanduser(), printer(quiet)
    _, preview, *bart_header = targets = output_paths(out)
    state_file = Path(request.save_state).expanduser() if request.save_state else None
    targets = [*targets, state_file] if state_file else targets
    _check_paths(targets, path, request)

    scan, solver = _open(path, array_name, request)
    check_output(out, len(scan.numbers), request.complex)
    destination = Destination(out, [digest(str(path.resolve()), array_name), scan.content])
    for target in targets:
        destination.check(target)
    for line in scan.findings:
        say(line)

    job = Job(scan, solver, destination, quiet)
    state = job.state(is_wanted=state_file is not None)
    if state and state_file:
        with destination.writing(state_file) as temporary:
            state.save(temporary)
    job.finish_slices(state)

    images = job.images()
    with destination.writing(out) as temporary:
        write_images(temporary, images, scan.layout)
    for header in bart_header:
        with destination.writing(header) as temporary:
            write_bart_header(temporary, images.shape, scan.layout)
    with destination.writing(preview) as temporary:
        write_preview(temporary, job.preview(), scan.layout)
    destination.discard_kept()
    return images
