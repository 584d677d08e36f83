"""Filling the store: train the models that are missing, then compute the units that are."""

import math
import time
import traceback
from collections.abc import Container
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import torch
from filelock import FileLock

from bench.adaptation.batched import BatchedMethod
from bench.engine import Engine
from bench.errors import UsageError
from bench.models.loading import load_model
from bench.models.network import Network
from bench.progress import progress
from bench.runner.execute import execute
from bench.runner.jobs import Job
from bench.runner.keys import Keys, stamp
from bench.runner.plan import Cell
from bench.runner.store import Store
from bench.runner.warm_up import warm_up
from bench.runner.weights import Weights
from bench.training.loop import train


def untrained(cells: list[Cell]) -> list[Weights]:
    """The models to train, each after the one that it starts from."""
    needed = [weights for cell in cells if cell.weights for weights in cell.weights.lineage]
    return list({weights.path: weights for weights in needed if not weights.ready}.values())


@dataclass
class Worker:
    """Works until ``time.monotonic()`` passes ``deadline``, and remembers the keys that failed."""

    store: Store
    engine: Engine
    device: torch.device
    log: Path
    deadline: float
    quiet: bool
    failed: set[str] = field(default_factory=set)
    died: bool = False  # another process ended without finishing its share
    _models: dict[Path, Network] = field(default_factory=dict)

    def train(self, weights: Weights) -> None:
        """Another process that wants the same model waits for this one, and then finds it done."""
        recipe, start = weights.recipe, weights.start
        if recipe is None or time.monotonic() > self.deadline or (start and not start.ready):
            return
        weights.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(weights.path.with_suffix(".lock")), progress(recipe.steps, self.quiet) as update:
            if weights.ready:
                return

            def report(step: int, loss: float) -> None:
                update(step, f"training {weights.name}, step {step}")

            origin = start.path if start else None
            try:
                train(
                    recipe, weights.path, self.device, self.engine, start=origin, deadline=self.deadline, report=report
                )
            except (UsageError, RuntimeError):  # divergence or lack of memory fails the cells that need this model
                self.fail(f"training {weights.name}", [weights.path.name], traceback.format_exc())

    def missing(self, cells: list[Cell], keys: Keys, share: Container[str] | None = None) -> list[Job]:
        """What the store lacks, by cell and image size. A unit is listed once, and not if it has just failed.

        With a ``share``, other keys are left out.
        """
        jobs, claimed = [], set(self.failed)
        for cell in cells:
            stamps = keys.stamps(cell)  # now, even if it has to wait for a training
            if not cell.ready:
                continue
            units = zip(keys.of(cell), cell.scans, strict=True)
            wanted = {key: scan for key, scan in units if key not in claimed and (share is None or key in share)}
            lacking = {key: scan for key, scan in wanted.items() if self.store.get(key) is None}
            claimed.update(lacking)
            for size in dict.fromkeys(scan.size for scan in lacking.values()):
                same = {key: scan for key, scan in lacking.items() if scan.size == size}
                jobs.append(Job(cell, list(same.values()), list(same), stamps))
        return jobs

    def compute(self, jobs: list[Job]) -> None:
        """Batch by batch, each stored as soon as it is done."""
        if not jobs:
            return
        with progress(sum(job.cost for job in jobs), self.quiet) as update:
            done = 0.0
            for job in jobs:
                size = self._batch_size(job)
                for start in range(0, len(job.scans), size):
                    if time.monotonic() > self.deadline:
                        return
                    batch = job.part(start, start + size)
                    update(done, str(batch))
                    self._compute(batch)
                    done += batch.cost

    def _batch_size(self, job: Job) -> int:
        """Only a `BatchedMethod` promises that its images are independent. Any other gets one image in a call."""
        if not isinstance(job.cell.column.method, BatchedMethod):
            return 1
        return self.engine.batch_size(math.prod(job.scans[0].size), self.device)

    def _model(self, weights: Weights | None) -> Network | None:
        """Each is loaded once."""
        if weights and weights.path not in self._models:
            self._models[weights.path] = load_model(
                weights.path, device=self.device, precision=self.engine.precision, engine=self.engine.name
            )
        return self._models[weights.path] if weights else None

    def _compute(self, job: Job) -> None:
        try:
            model = self._model(job.cell.weights)
            warm_up(job.cell, job.scans[0], model, self.device)
            results = list(execute(job.cell, job.scans, model, self.device))
        except Exception:  # a method's fault fails its own cells, and no others
            self.fail(str(job), job.keys, traceback.format_exc())
            return
        if changed := [path for path, before in job.stamps.items() if stamp(path) != before]:
            self.fail(str(job), job.keys, f"{changed[0]} changed during the run\n")
            return
        for key, scan, result in zip(job.keys, job.scans, results, strict=True):
            if result is None:
                self.fail(str(job), [key], f"the reconstruction of {scan.sample.name} is not finite\n")
            else:
                self.store.put(key, *result)

    def fail(self, what: str, keys: list[str], reason: str) -> None:
        self.failed.update(keys)
        with self.log.open("a", encoding="utf-8") as log:
            log.write(f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} {what}\n{reason}\n")
