"""`bench.run`: a suite from its name to its tables."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import torch
from filelock import FileLock

from bench import ownership
from bench.atomic import write_text
from bench.cores import limit_threads
from bench.data.notices import forget_notices
from bench.deadlines import deadline_after
from bench.devices import choose_device
from bench.engine import Engine
from bench.hashing import digest, file_digest
from bench.locations import PACKAGE
from bench.progress import printer
from bench.reporting.cells import Table
from bench.reporting.rows import RunFolder
from bench.reporting.terminal import print_tables
from bench.reporting.write import write_tables
from bench.runner.cells import Cell
from bench.runner.collect import collect
from bench.runner.config import Config
from bench.runner.dispatch import Dispatcher
from bench.runner.estimate import training_minutes
from bench.runner.folder import check_apart_from_data, check_folder, check_merged_rows_stay, earlier_record
from bench.runner.keys import KEY_LENGTH, Keys
from bench.runner.plan import OWN_BACKBONE, plan, without_backbone, without_program
from bench.runner.provenance import environments, headline, provenance
from bench.runner.store import Store
from bench.runner.suites import load_config
from bench.runner.truths import Truth
from bench.runner.weights import Weights
from bench.runner.work import Worker, untrained

LOCAL = Path("results", "local")
LONG_TRAINING_MINUTES = 10


def _hardware(config: Config) -> tuple[Engine, torch.device]:
    """Settled here once, so that all workers agree. Slurm's nodes are taken to have GPUs with bf16, unless told not."""
    if config.launcher == "slurm" and config.device in ("auto", "cuda"):
        device, reduced = torch.device("cuda"), config.precision != "fp32"
    else:
        device = choose_device(config.device)
        reduced = Engine(precision=config.precision).dtype(device) == torch.bfloat16
    return Engine(precision="bf16" if reduced else "fp32"), device


def configure(suite: str | Path, scale: str | None, overrides: Mapping[str, Any]) -> Config:
    """The suite with its overrides, at the scale that suits the hardware unless one is given."""
    if scale is None:
        on_gpu = overrides.get("device") != "cpu" and (
            overrides.get("launcher") == "slurm" or choose_device().type == "cuda"
        )
        scale = "full" if on_gpu else "quick"
    return load_config(suite, scale, overrides)


class Gathered(NamedTuple):
    """What a run's files hold, and the environment that computed each finished row, by its key."""

    rows: pd.DataFrame
    curves: pd.DataFrame
    record: dict[str, Any]
    environments: dict[str, dict[str, Any]]


class Run:
    """A configuration that has been checked and planned. ``store`` is used unless the configuration names one."""

    def __init__(self, config: Config, folder: RunFolder, store: Path, deadline: float, quiet: bool) -> None:
        limit_threads()
        engine, self.device = _hardware(config)
        self.config = config.model_copy(update={"precision": engine.precision})
        check_folder(folder, config)
        self.folder, self.say = folder, printer(quiet)
        self.cells, self.keys = plan(self.config), Keys(engine, self.device)
        check_apart_from_data(folder, self.cells)
        check_merged_rows_stay(folder, self._row_keys())
        units = Store(Path(config.store) if config.store else store)
        ownership.check_writable(units.root)
        self.worker = Worker(units, engine, self.device, folder.path / "errors.log", deadline, quiet)
        self.dispatcher = Dispatcher(self.config, self.cells, self.worker, folder.path)
        self._training_is_long = False  # as `announce` finds

    def _to_train(self, cells: list[Cell]) -> list[Weights]:
        return untrained(cells) if self.config.train else []

    def _row_keys(self) -> Iterator[str]:
        return (key[:KEY_LENGTH] for cell in self.cells if cell.ready for key in self.keys.of(cell))

    def announce(self, dry_run: bool) -> None:
        self.say(headline(self.config, self.cells))
        if self.config.leave_out:
            self.say(f"left out: {', '.join(self.config.leave_out)}")
        if names := without_backbone(self.config):
            self.say(f"left out, since the suite names no backbone: {', '.join(names)}; {OWN_BACKBONE}")
        for line in without_program(self.config):
            self.say(line)
        self._announce_training()
        if dry_run:
            waiting = sum(len(cell.truths) for cell in self.cells if self.config.train and not cell.ready)
            due = sum(len(job.truths) for job in self.worker.missing(self.cells, self.keys)) + waiting
            due += len(self.worker.outdated(self.cells, self.keys))
            self.say(f"to compute: {due} of {sum(len(cell.truths) for cell in self.cells)} rows")

    def _announce_training(self) -> None:
        total = 0.0
        for weights in self._to_train(self.cells):
            device = choose_device() if self.config.launcher == "slurm" else self.device
            minutes = training_minutes(weights.recipe, device)  # type: ignore[arg-type]
            duration = "" if minutes is None else f"; about {minutes:,.1f} min here"
            self.say(f"to train: {weights.name}: {weights.record.summary()}{duration}")
            total += math.inf if minutes is None else minutes
        self._training_is_long = total >= LONG_TRAINING_MINUTES
        if self._training_is_long:
            cost = (
                f"about {total / 60:,.1f} hours on one device" if math.isfinite(total) else "a time that is not known"
            )
            self.say(f"training takes {cost}; the rows that need none come first")
            self.say("pass train=false to leave the others as dashes, or --time-limit MIN to stop early")

    def fill(self, cells: list[Cell]) -> None:
        """Train and compute what the store lacks for ``cells``, which are some or all of this run's."""
        self.folder.path.mkdir(parents=True, exist_ok=True)
        self.folder.lock.touch()  # before anything is stored, so that nothing here is ever read as scans
        for key in self.worker.outdated(cells, self.keys):
            for store in (self.worker.store, Store(self.folder.path / "store")):
                store.path(key).unlink(missing_ok=True)
        self.dispatcher.fill(cells, self._to_train(cells), self.keys)

    def gather(self) -> Gathered:
        """All rows as they stand in the store. Their images go into the folder."""
        config, worker = self.config, self.worker
        rows, curves = collect(self.cells, self.keys, worker.store, worker.failed, config.precision, self.folder.path)
        if worker.died:
            rows["status"] = rows.status.replace(["not run", "no model"], "failed")
        by_key = environments(self.cells, self.keys, worker.store)
        used = [by_key[key] for key in rows.key[rows.status == "ok"]]
        return Gathered(rows, curves, provenance(config, self.cells, self.device, used), by_key)

    def _write(self) -> list[Table]:
        """Write the rows as they stand, and their tables. The caller holds the folder's lock."""
        folder = self.folder
        check_merged_rows_stay(folder, self._row_keys())  # a merge may have come in the meantime
        rows, curves, record, _ = self.gather()
        if merged := earlier_record(folder).get("merged"):
            record["merged"] = merged
        folder.write(rows, curves, record)
        images = {Path(name).name for name in (*rows.image.dropna(), *rows.truth.dropna())}
        ownership.keep_only(folder.path / "images", images)
        return write_tables(folder)

    def _finish_before_training(self, ready: list[Cell]) -> None:
        """Training can take days, and the table of the ``ready`` cells must not wait for it."""
        self.fill(ready)
        if time.monotonic() > self.worker.deadline:
            return
        with FileLock(self.folder.lock):
            tables = self._write()
        if self._training_is_long:
            print_tables(tables, screenful=True)
            self.say(f"files so far: {self.folder.path}")
            self.say("training starts now; Ctrl-C is safe, and the same command goes on")

    def finish(self) -> pd.DataFrame:
        """Train and compute what is missing, write the folder's files, and return its rows."""
        folder = self.folder
        if self._to_train(self.cells) and (ready := [cell for cell in self.cells if cell.ready]):
            self._finish_before_training(ready)
        self.fill(self.cells)
        with FileLock(folder.lock):  # two runs in one folder must not interleave their files
            tables = self._write()
            if not self.worker.quiet:
                print_tables(tables, screenful=True)
            _draw(folder, self.config.figures, self.cells[0].truths[:2])
            return folder.rows()

    @staticmethod
    def unfinished(rows: pd.DataFrame, config: Config) -> int:
        """How many rows the time limit left to do."""
        due = ["not run", "no model"] if config.train else ["not run"]
        return int(rows.status.isin(due).sum())


def run(
    suite: str | Path,
    *,
    scale: str | None = None,
    out: str | Path | None = None,
    time_limit: float | None = None,
    dry_run: bool = False,
    quiet: bool = False,
    **overrides: Any,
) -> pd.DataFrame:
    """Run a suite, write its files into ``out``, and return the rows of ``samples.csv``.

    Args:
        suite: a name, or the path of a YAML file.
        scale: ``full`` is the default on a GPU, and ``quick`` elsewhere.
        out: by default ``results/local/SUITE``. Finished work is kept, so the same call resumes.
        time_limit: minutes after which no more work starts.
        dry_run: check the input and say what would be trained and computed; returns no rows.
        overrides: any key of docs/suites.md, such as ``methods=["pretrained", "adaptnet"]``.
    """
    forget_notices()
    deadline, config = deadline_after(time_limit), configure(suite, scale, overrides)
    folder = RunFolder(Path(out) if out else LOCAL / config.suite)
    planned = Run(config, folder, (folder.path if out else LOCAL) / "store", deadline, quiet)
    if not quiet:
        planned.announce(dry_run)
    if dry_run:
        return pd.DataFrame()
    rows = planned.finish()
    if failed := int((rows.status == "failed").sum()):
        planned.say(f"{failed} rows failed; see {planned.worker.log}. The same command retries them")
    if left := Run.unfinished(rows, config):
        planned.say(f"stopped at the time limit with {left} rows to go; the same command goes on")
    planned.say(f"files: {folder.path}")
    return rows


def _draw(folder: RunFolder, kinds: Sequence[str], first: list[Truth]) -> None:
    """Drawing takes seconds, so is skipped where the same code already drew these very rows."""
    sources = [folder.path / "samples.csv", *sorted(PACKAGE.glob("reporting/*.py"))]
    stamp, state = folder.path / "figures" / ".drawn", digest(kinds, [file_digest(path) for path in sources])
    if stamp.exists() and stamp.read_text() == state and all(map(Path.exists, ownership.listed(stamp.parent))):
        return
    from bench.reporting.figures import write_figures
    from bench.reporting.spectrum import spectrum_figure

    others = {}
    if "spectrum" in kinds:
        others["spectrum"] = spectrum_figure(first[0].dataset, [truth.image() for truth in first])
    write_figures(folder, kinds, others)
    write_text(stamp, state)
