"""Filling the store: train the models that are missing, then compute the units that are."""

import math
import sys
import time
import traceback
from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import torch
from filelock import FileLock
from torch import nn

from bench.adaptation.batched import BatchedMethod
from bench.engine import Engine
from bench.errors import UsageError
from bench.progress import progress
from bench.reads import any_edited
from bench.registry import built_in
from bench.runner.cells import Cell
from bench.runner.execute import execute
from bench.runner.jobs import Group, Job
from bench.runner.keys import Keys, stamp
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
    _models: dict[str, nn.Module] = field(default_factory=dict)
    _explained: set[str] = field(default_factory=set)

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

    def outdated(self, cells: list[Cell], keys: Keys) -> set[str]:
        """The keys of the stored units of plugins that read a file which has been edited since."""
        of_plugins = [cell for cell in cells if not built_in(cell.column.method.name) and cell.ready]
        units = ((key, self.store.get(key)) for cell in of_plugins for key in keys.of(cell))
        return {key for key, unit in units if unit and any_edited(unit[0].reads)}

    def missing(self, cells: list[Cell], keys: Keys, share: Container[str] | None = None) -> list[Job]:
        """The groups that the store lacks any image of, by cell and shape.

        A group is listed once, and not if it has just failed. With a ``share``, groups of other keys are left out.
        """
        jobs, claimed = [], set(self.failed)
        for cell in cells:
            stamps = keys.stamps(cell)  # now, even if it has to wait for a training
            if not cell.ready:
                continue
            cell_keys = keys.of(cell)
            lacking: dict[tuple[int, ...], list[Group]] = defaultdict(list)
            for places in cell.groups():
                group = {cell_keys[place]: cell.truths[place] for place in places}
                is_ours = claimed.isdisjoint(group) and (share is None or cell_keys[places[0]] in share)
                if is_ours and any(self.store.get(key) is None for key in group):
                    claimed.update(group)
                    lacking[cell.truths[places[0]].shape].append(group)
            jobs += [Job(cell, groups, stamps) for groups in lacking.values()]
        return jobs

    def compute(self, jobs: list[Job]) -> None:
        """Batch by batch, each stored as soon as it is done."""
        if not jobs:
            return
        with progress(sum(job.cost for job in jobs), self.quiet) as update:
            done = 0.0
            for job in jobs:
                with self.engine.working(self.device):  # so that a job's batches can share one graph
                    size = self._batch_size(job)
                    for start in range(0, len(job.groups), size):
                        if time.monotonic() > self.deadline:
                            return
                        batch = job.part(start, start + size)
                        update(done, str(batch))
                        self._compute(batch)
                        done += batch.cost

    def _batch_size(self, job: Job) -> int:
        """How many groups go into one call. Only a `BatchedMethod` promises that its images are independent.

        Measured slices go singly, since the engine's estimate of memory counts neither coils nor the user's network.
        """
        cell = job.cell
        if cell.is_grouped or cell.grid.is_raw or not isinstance(cell.column.method, BatchedMethod):
            return 1
        return self.engine.batch_size(math.prod(job.truths[0].matrix), self.device)

    def _model(self, weights: Weights | None) -> nn.Module | None:
        """Each is loaded once."""
        if weights and weights.identity not in self._models:
            self._models[weights.identity] = weights.load(self.engine, self.device)
        return self._models[weights.identity] if weights else None

    def _compute(self, job: Job) -> None:
        try:
            model = self._model(job.cell.weights)
            warm_up(job.cell, job.truths[0], model, self.engine, self.device)
            results = list(execute(job.cell, job.truths, model, self.engine, self.device))
        except UsageError as error:
            self._explain(job, error)
            self.fail(str(job), job.keys, traceback.format_exc())
            return
        except Exception:  # a method's fault fails its own cells, and no others
            self.fail(str(job), job.keys, traceback.format_exc())
            return
        if changed := [path for path, before in job.stamps.items() if stamp(path) != before]:
            self.fail(str(job), job.keys, f"{changed[0]} changed during the run\n")
            return
        for key, truth, result in zip(job.keys, job.truths, results, strict=True):
            if result is None:
                self.fail(str(job), [key], f"the reconstruction of {truth.sample.name} is not finite\n")
            else:
                self.store.put(key, *result)

    def _explain(self, job: Job, error: UsageError) -> None:
        """Say once, in one line, why a method cannot work with its network or its scans."""
        network = f" with {job.cell.weights.name}" if job.cell.weights else ""
        line = f"{job.cell.column.label}{network} failed: {' '.join(str(error).split())}"
        if line not in self._explained and not self.quiet:
            print(line, file=sys.stderr, flush=True)
        self._explained.add(line)

    def fail(self, what: str, keys: list[str], reason: str) -> None:
        self.failed.update(keys)
        with self.log.open("a", encoding="utf-8") as log:
            log.write(f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} {what}\n{reason}\n")
