"""Filling the store: train the models that are missing, then compute the units that are."""

import itertools
import time
import traceback
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import torch

from bench.engine import Engine
from bench.progress import progress
from bench.runner.execute import execute
from bench.runner.keys import Keys
from bench.runner.plan import Cell, Scan
from bench.runner.store import Store
from bench.runner.weights import Weights
from bench.training.loop import train


@dataclass(frozen=True)
class Job:
    """One batch of one cell."""

    cell: Cell
    scans: list[Scan]
    keys: list[str]

    @property
    def cost(self) -> float:
        """Pixels times network passes, roughly."""
        method = self.cell.column.method
        steps = getattr(method, "steps", 0) * (4 if method.full_budget else self.cell.protocol == "redrawn")
        return len(self.scans) * self.scans[0].size[0] * self.scans[0].size[1] * (steps + 2)

    def __str__(self) -> str:
        setting = " ".join(f"{v:.3g}" if isinstance(v, float) else str(v) for v in self.cell.setting.columns().values())
        return f"{self.cell.column.label} on {self.scans[0].dataset.name}, {setting}"


def untrained(cells: list[Cell]) -> list[Weights]:
    """The models to train, each after the one that it starts from."""
    needed = [weights for cell in cells if cell.weights for weights in cell.weights.lineage]
    return list({weights.path: weights for weights in needed if not weights.path.exists()}.values())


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

    def train(self, weights: Weights) -> None:
        recipe, start = weights.recipe, weights.start.path if weights.start else None
        if recipe and time.monotonic() < self.deadline:
            with progress(recipe.steps, self.quiet) as advance:

                def report(step: int, loss: float) -> None:
                    advance(1, f"training {weights.name}, step {step}")

                train(
                    recipe, weights.path, self.device, self.engine, start=start, deadline=self.deadline, report=report
                )

    def jobs(self, cells: list[Cell], keys: Keys) -> list[Job]:
        """What the store lacks, in batches of one size. A unit that several cells share is computed once."""
        jobs, claimed = [], set[str]()
        for cell in cells:
            if cell.weights and not cell.weights.path.exists():
                continue
            pairs = zip(cell.scans, keys.of(cell), strict=True)
            missing = [(scan, key) for scan, key in pairs if key not in claimed and self.store.get(key) is None]
            claimed.update(key for _, key in missing)
            for size, group in itertools.groupby(sorted(missing, key=lambda p: p[0].size), lambda p: p[0].size):
                while batch := list(itertools.islice(group, self.engine.batch_size(size[0] * size[1], self.device))):
                    jobs.append(Job(cell, [scan for scan, _ in batch], [key for _, key in batch]))
        return jobs

    def compute(self, jobs: list[Job]) -> None:
        if not jobs:
            return
        torch.optim.Adam([torch.zeros(1)])  # its first use imports for a second, which is no method's time
        with progress(sum(job.cost for job in jobs), self.quiet) as advance:
            for job in jobs:
                if time.monotonic() > self.deadline:
                    return
                advance(0, str(job))
                self._compute(job)
                advance(job.cost, str(job))

    def _compute(self, job: Job) -> None:
        try:
            results = list(execute(job.cell, job.scans, self.engine, self.device))
        except Exception:  # a method's fault fails its own cells, and no others
            self._fail(job, job.keys, traceback.format_exc())
            return
        for key, scan, result in zip(job.keys, job.scans, results, strict=True):
            if result is None:
                self._fail(job, [key], f"the reconstruction of {scan.sample.name} is not finite\n")
            else:
                self.store.put(key, *result)

    def _fail(self, job: Job, keys: list[str], reason: str) -> None:
        self.failed.update(keys)
        with self.log.open("a", encoding="utf-8") as log:
            log.write(f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} {job}\n{reason}\n")
