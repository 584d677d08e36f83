"""`bench reproduce`: the plan's runs in order, with their tunings. Several processes may work on it at once."""

import functools
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from bench.choices import read_choices, tuned_file, write_choices
from bench.errors import UsageError, unknown
from bench.locations import cache
from bench.progress import printer
from bench.reference.committed import SUCCESSOR, Committed
from bench.reference.plan import read_plan, suite_in
from bench.reporting.rows import RunFolder
from bench.runner.cells import Cell
from bench.runner.config import Config
from bench.runner.run import Run, configure
from bench.runner.work import untrained
from bench.tuning.tune import FEWEST_TRIALS, choose, searches_of, trial_config

SCALE = "reference"
PAUSE_SECONDS = 1  # before looking again at what other processes were working on


class Busy(Exception):
    """Another process is working on this."""


class Reproduction:
    """Fills ``folder`` by its plan, until ``time.monotonic()`` passes ``deadline``. ``keys`` go to every run."""

    def __init__(self, folder: Path, deadline: float, keys: dict[str, Any]) -> None:
        self.folder, self.deadline, self.keys = folder, deadline, keys
        self.plan, self.scratch = read_plan(folder), cache("results") / "reference"
        self.failed = False
        self._begun: set[str] = set()  # the runs whose rows that need no tuning have had their turn

    def fill(self, only: list[str], dry_run: bool) -> None:
        """Work on the runs in ``only``, or else on all."""
        for name in only:
            if name not in self.plan.runs:
                raise unknown("run", name, self.plan.runs)
        pending = [name for name in self.plan.runs if name in only or not only]
        while pending and time.monotonic() < self.deadline:
            for name in pending:
                try:
                    print(f"{name}: {self._missing(name) if dry_run else self._complete(name)}", flush=True)
                except Busy:
                    continue
                pending.remove(name)
                break
            else:
                time.sleep(PAUSE_SECONDS)
        if pending:
            print(f"stopped at the time limit before {', '.join(pending)}; the same command goes on")

    @contextmanager
    def _alone(self, name: str) -> Iterator[None]:
        self.scratch.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.scratch / f"{name}.lock").acquire(blocking=False)
        except Timeout:
            raise Busy from None
        with lock:
            yield

    def _config(self, name: str) -> Config:
        return configure(suite_in(self.folder, self.plan.runs[name]), SCALE, self.keys | {"add_plugins": False})

    def _trials(self, file: Path) -> tuple[Config, int]:
        """The configuration and the count of the trials that the plan gives for this file of settings."""
        overrides: dict[str, Any] = self.plan.tunings[file.stem] | self.keys | {"tuned": None}
        suite, trials = suite_in(self.folder, overrides.pop("suite")), overrides.pop("trials", FEWEST_TRIALS)
        return trial_config(suite, SCALE, overrides), trials

    def _lacks(self, file: Path) -> list[str]:
        """The methods that the plan tunes for ``file``, and that it has no settings for yet."""
        if file.stem not in self.plan.tunings:
            if not file.exists():
                raise UsageError(f"{file} does not exist, and the plan has no tuning named {file.stem}")
            return []
        present = read_choices(file) if file.exists() else {}
        return [method for method in searches_of(self._trials(file)[0]) if method not in present]

    def _untuned(self, config: Config) -> dict[Path, list[str]]:
        """The files of settings that the run names and that are not complete, each with the methods that it lacks."""
        files = dict.fromkeys(tuned_file(grid.tuned) for grid in config.parts.values() if grid.tuned)
        return {file: methods for file in files if (methods := self._lacks(file))}

    def _run(self, name: str, config: Config) -> Run:
        """A part whose file of settings is still to be made is planned with the default settings."""
        parts = {
            part: grid if grid.tuned and tuned_file(grid.tuned).exists() else grid.model_copy(update={"tuned": None})
            for part, grid in config.parts.items()
        }
        config = config.model_copy(update={"parts": parts})
        return Run(config, RunFolder(self.scratch / name), self.scratch / "store", self.deadline, quiet=False)

    def _missing(self, name: str) -> str:
        config = self._config(name)
        if untuned := self._untuned(config):
            tunings = [f"{file.stem} ({', '.join(methods)})" for file, methods in untuned.items()]
            return f"needs the tuning {' and '.join(tunings)}"
        cells = self._run(name, config).cells
        lacking = Committed(self.folder / name, cells).lacking()
        return f"{sum(len(c.truths) for c in lacking)} of {sum(len(c.truths) for c in cells)} rows to compute"

    def _tune(self, file: Path) -> None:
        """``file`` gains each method as soon as its trials are done, until the time limit passes."""
        folder = RunFolder(self.scratch / f"tuning_{file.stem}")
        with self._alone(folder.path.name):
            config, trials = self._trials(file)
            for method in self._lacks(file):
                if time.monotonic() > self.deadline:
                    return
                search = {method: searches_of(config)[method]}
                if choices := choose(config, search, folder, trials, self.deadline, printer(quiet=True)):
                    write_choices(file, choices)

    def _complete(self, name: str) -> str:
        """The rows that need neither tuning nor training come first."""
        with self._alone(name):
            config = self._config(name)
            untuned = self._untuned(config)
            if untuned and name not in self._begun:
                self._begun.add(name)
                self._compute(name, self._run(name, config), functools.partial(_can_start, config, untuned))
            for file in untuned:
                self._tune(file)
            if untuned and self._untuned(config):
                return "stopped at the time limit while tuning; the same command goes on"
            run = self._run(name, config)
            status = self._compute(name, run)
        done = f"{(status == 'ok').sum()} of {len(status)} rows are finished"
        if (successor := self.folder / name / SUCCESSOR).exists():
            done += f"; they wait in {successor} until they can replace the earlier rows"
        if (status == "failed").any():
            self.failed = True
            return f"{done}, and some failed; see {run.worker.log}"
        return done

    def _compute(self, name: str, run: Run, is_due: Callable[[Cell], bool] = lambda cell: True) -> pd.Series:
        """Compute the rows that are lacking and due, and return the status of all the run's rows."""
        committed = Committed(self.folder / name, run.cells)
        if committed.is_current(run.config):
            return committed.folder.rows().status
        try:
            for cells in _by_training(filter(is_due, committed.lacking())):
                run.fill(cells)
        finally:  # an interrupt also leaves the finished rows where they can be committed
            status = committed.update(run.gather())
        return status


def _by_training(cells: Iterable[Cell]) -> list[list[Cell]]:
    """The cells that need no training, then those of each model to train, the shortest training first."""
    found: dict[tuple[Any, ...], list[Cell]] = defaultdict(list)
    for cell in cells:
        models = untrained([cell])
        images = sum(model.recipe.steps * model.recipe.batch for model in models if model.recipe)
        found[images, *(model.path for model in models)].append(cell)
    return [found[key] for key in sorted(found, key=lambda key: key[0])]


def _can_start(config: Config, untuned: dict[Path, list[str]], cell: Cell) -> bool:
    """Whether the cell has its weights, and waits for none of the ``untuned`` methods' settings."""
    tuned = config.parts[cell.part].tuned
    waiting = untuned.get(tuned_file(tuned), []) if tuned else []
    return cell.ready and cell.column.method.name not in waiting
