"""`bench.reconstruct`: from a file of measurements to a file of images."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bench import ownership
from bench.adaptation.state import State
from bench.data.formats import split_key
from bench.errors import UsageError
from bench.hashing import digest
from bench.progress import printer, progress
from bench.reconstruction.destination import Destination
from bench.reconstruction.output import check_output, preview_path, write_images, write_preview
from bench.reconstruction.reading import read_scan
from bench.reconstruction.request import Request
from bench.reconstruction.scan import Slice, array_digest
from bench.reconstruction.solver import Solver
from bench.settings import validated


def _plain(value: Any) -> Any:
    """A key's value as the command line would give it."""
    return str(value) if isinstance(value, Path) else value.tolist() if isinstance(value, np.ndarray) else value


def _volume_fit(
    solver: Solver, problems: dict[int, Slice], destination: Destination, say: Callable[[str], None]
) -> tuple[str, State | None]:
    """The key and the state of one fit for these slices, by their numbers. With no slices there is none."""
    if not problems:
        return "", None

    def fit() -> State:
        say(f"fitting {solver.method.name} once, to {len(problems)} slices")
        return solver.fit(problems)

    key = digest([solver.key(problem, number) for number, problem in problems.items()])
    return key, destination.state(key, fit)


def reconstruct(source: str | Path, out: str | Path, *, quiet: bool = False, **keys: Any) -> np.ndarray:
    """Reconstruct ``source`` into ``out``, and return the images: (slices, H, W) in the input's scale.

    Each finished slice is kept on disk until ``out`` is written, so the same call goes on after an interruption.
    """
    request = validated(Request, {key: _plain(value) for key, value in keys.items()}, "reconstruct")
    (path, array_name), out, say = split_key(source), Path(out).expanduser(), printer(quiet)
    solver, preview = Solver(request), preview_path(out)
    if path.resolve() in (out.resolve(), preview.resolve()):
        raise UsageError(f"--out {out} would overwrite the input")
    for target in (out, preview):
        ownership.check(target)  # at once, since a large file takes a while to read
    scan = read_scan(path, array_name, request)
    check_output(out, len(scan.values))
    destination = Destination(out, [digest(str(path.resolve()), array_name), array_digest(scan.values)])
    for target in (out, preview):
        destination.check(target)
    for line in scan.findings:
        say(line)

    together = {request.first_slice + index: scan.slice(index) for index in solver.fitted_together(scan)}
    fit_key, state = _volume_fit(solver, together, destination, say)
    finished, middle = {}, scan.filled[len(scan.filled) // 2]
    with progress(len(scan.filled), quiet) as update:
        for done, index in enumerate(scan.filled):
            number, problem = request.first_slice + index, scan.slice(index)
            key = digest(solver.key(problem, number), fit_key)
            image = destination.kept(key)
            if image is None:
                update(done, f"slice {number}")
                say(f"slice {number}: {problem.summary}, {solver.weights(problem) or solver.method.name}")
                image = solver.solve(problem, number, state)
                destination.keep(key, image)
            else:
                say(f"slice {number}: finished earlier")
            finished[index] = image
            if index == middle:
                before = problem.picture(problem.physics.start(problem.y))
    images = np.stack([finished.get(index, np.zeros_like(before)) for index in range(len(scan.values))])
    with destination.writing(out) as temporary:
        write_images(temporary, images)
    with destination.writing(preview) as temporary:
        write_preview(temporary, {scan.start_label: before, f"After: {solver.method.label}": finished[middle]})
    destination.discard_kept()
    return images
