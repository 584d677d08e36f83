"""`bench reproduce`: the plan's runs in order, each after its tunings. Several processes may work on it at once."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from bench.atomic import copy_file
from bench.errors import UsageError, unknown
from bench.locations import cache
from bench.reference.committed import Committed
from bench.reference.plan import read_plan, suite_in
from bench.reporting.figures import write_figures
from bench.reporting.rows import RunFolder
from bench.reporting.write import write_tables
from bench.runner.collect import collect
from bench.runner.config import Config
from bench.runner.dispatch import Dispatcher
from bench.runner.provenance import environments, provenance
from bench.runner.run import Run, configure
from bench.runner.work import untrained
from bench.tuning.choices import tuned_file
from bench.tuning.tune import tune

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

    def _untuned(self, config: Config) -> list[Path]:
        """The files of settings that the run names, and that are not there yet."""
        files = dict.fromkeys(tuned_file(grid.tuned) for grid in config.parts.values() if grid.tuned)
        return [file for file in files if not file.exists()]

    def _run(self, name: str, config: Config) -> Run:
        return Run(config, RunFolder(self.scratch / name), self.scratch / "store", self.deadline, quiet=False)

    def _missing(self, name: str) -> str:
        config = self._config(name)
        if files := self._untuned(config):
            return f"needs the tuning {', '.join(file.stem for file in files)}"
        cells = self._run(name, config).cells
        lacking = Committed(RunFolder(self.folder / name), cells).lacking()
        return f"{sum(len(c.scans) for c in lacking)} of {sum(len(c.scans) for c in cells)} rows to compute"

    def _tune(self, file: Path) -> None:
        """Write ``file``, unless the time limit passes first."""
        if file.stem not in self.plan.tunings:
            raise UsageError(f"{file} does not exist, and the plan has no tuning named {file.stem}")
        arguments, out = self.plan.tunings[file.stem] | self.keys, self.scratch / f"tuning_{file.stem}"
        arguments["suite"] = suite_in(self.folder, arguments["suite"])
        with self._alone(out.name):
            minutes = (self.deadline - time.monotonic()) / 60
            if file.exists() or minutes <= 0:
                return
            if tune(**arguments, scale=SCALE, out=out, time_limit=minutes, tuned=None, quiet=True):
                copy_file(out / "tuned.yaml", file)

    def _complete(self, name: str) -> str:
        with self._alone(name):
            config = self._config(name)
            for file in self._untuned(config):
                self._tune(file)
            if self._untuned(config):
                return "stopped at the time limit while tuning; the same command goes on"
            run = self._run(name, config)
            committed = Committed(RunFolder(self.folder / name), run.cells)
            self._compute(run, committed)
            status = committed.folder.rows().status
        done = f"{(status == 'ok').sum()} of {len(status)} rows are finished"
        if (status == "failed").any():
            self.failed = True
            return f"{done}, and some failed; see {run.worker.log}"
        return done

    def _compute(self, run: Run, committed: Committed) -> None:
        worker, lacking = run.worker, committed.lacking()
        run.folder.path.mkdir(parents=True, exist_ok=True)
        try:
            Dispatcher(run.config, lacking, worker, run.folder.path).fill(untrained(lacking), run.keys)
        finally:  # an interrupt also leaves the finished rows where they can be committed
            rows, curves = collect(
                run.cells, run.keys, worker.store, worker.failed, run.config.precision, run.folder.path
            )
            used = environments(lacking, run.keys, worker.store)
            record = provenance(run.config, run.cells, run.device, used)
            if not committed.is_current(rows, record):
                committed.write(rows, curves, record)
                write_tables(committed.folder)
                write_figures(committed.folder, [kind for kind in run.config.figures if kind != "spectrum"], {})
