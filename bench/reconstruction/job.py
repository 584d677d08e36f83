"""The work on one scan: its one fit and then its slices, going on from what an interrupted call left."""

import functools
import time
from collections.abc import Callable

import numpy as np

from bench.adaptation.state import State
from bench.hashing import digest
from bench.progress import printer, progress
from bench.reconstruction.destination import Destination
from bench.reconstruction.scan import Scan, Slice
from bench.reconstruction.solver import Solver
from bench.reconstruction.timing import in_words
from bench.reconstruction.workers import sharing_threads


class Job:
    """``shown`` is the number of the slice that the preview shows."""

    def __init__(self, scan: Scan, solver: Solver, destination: Destination, quiet: bool) -> None:
        self._scan, self._solver, self._destination = scan, solver, destination
        self._quiet, self._say = quiet, printer(quiet)
        self._identity = digest(solver.identity, scan.identity)
        self.shown = scan.for_fit[len(scan.for_fit) // 2]
        self._prepared: dict[int, Slice] = {}  # slices that were needed before their turn
        self._left = [number for number in scan.filled if not self._is_finished(number)]

    def _kept(self, *name: object) -> np.ndarray | None:
        return self._destination.kept(digest(self._identity, *name))

    def _keep(self, pictures: np.ndarray, *name: object) -> None:
        self._destination.keep(digest(self._identity, *name), pictures)

    def _is_finished(self, number: int) -> bool:
        return self._kept(number) is not None and (number != self.shown or self._kept("beside") is not None)

    def _ahead_of_turn(self, number: int) -> Slice:
        if number not in self._prepared:
            self._prepared[number] = self._scan.slice(number)
        return self._prepared[number]

    def _say_expected_time(self, fits: int) -> None:
        """For this many ``fits``, and the slices that are left."""
        if self._quiet or not self._left:
            return
        began = time.perf_counter()
        problem = self._ahead_of_turn(self.shown)
        preparing = time.perf_counter() - began
        if seconds := self._solver.expected_seconds(problem):
            fit, answer = seconds
            self._say(f"expected time: about {in_words(fits * fit + len(self._left) * (preparing + answer))}")

    def state(self, is_wanted: bool) -> State | None:
        """The volume's one fit. None if each slice has its own, as a lone slice does unless a state ``is_wanted``."""
        solver, numbers = self._solver, self._scan.for_fit
        is_shared = solver.fits_once and (is_wanted or len(self._scan.filled) > 1)
        state = solver.saved or self._destination.kept_state(self._identity)
        self._say_expected_time(0 if state else 1 if is_shared else len(self._left))
        if is_shared and not state:
            self._say(f"fitting {solver.method.name} once, to {len(numbers)} of the slices")
            state = solver.fit(*self._scan.together([self._ahead_of_turn(number) for number in numbers]), numbers)
            self._destination.keep_state(self._identity, state)
        return state

    def _finish(self, state: State | None, number: int) -> str:
        """Solve one slice, keep it on disk, and give the line that reports it."""
        problem = self._prepared.pop(number, None) or self._scan.slice(number)
        image = self._solver.solve(problem, number, state)
        if number == self.shown:
            self._keep(np.stack(problem.beside(image)), "beside")
        self._keep(problem.picture(image), number)
        return f"slice {number}: {problem.summary}, {self._solver.weights or self._solver.method.name}"

    def finish_slices(self, state: State | None) -> None:
        for number in sorted(set(self._scan.filled) - set(self._left)):
            self._say(f"slice {number}: finished earlier")
        finish: Callable[[int], str] = functools.partial(self._finish, state)
        # A CT projector builds tables of gigabytes, so those slices take turns.
        side_by_side = self._scan.modality == "mri" and self._solver.can_share_threads(state)
        with (
            progress(len(self._left), self._quiet) as update,
            sharing_threads(len(self._left) if side_by_side else 1) as each,
        ):
            if self._left:
                update(0, "slices")
            for done, line in enumerate(each(finish, self._left), 1):
                self._say(line)
                update(done, "slices")

    def _read(self, *name: object) -> np.ndarray:
        pictures = self._kept(*name)
        if pictures is None:
            raise OSError("a finished slice was removed from the disk; the same command computes it again")
        return pictures

    def images(self) -> np.ndarray:
        """(slices, H, W), with zeros for a slice that holds nothing."""
        like, numbers = self._read(self.shown), self._scan.numbers
        images = np.zeros((len(numbers), *like.shape), like.dtype)
        for number in self._scan.filled:
            images[numbers.index(number)] = self._read(number)
        return images

    def preview(self) -> dict[str, np.ndarray]:
        """Pictures by their titles. The result is the second."""
        start, *others = zip(self._scan.beside_labels, self._read("beside"), strict=True)
        result = self._read(self.shown)
        shown = abs(result) if np.iscomplexobj(result) else result
        return dict([start, (f"After: {self._solver.method.label}", shown), *others])
