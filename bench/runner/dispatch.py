"""Sharing a run's work among workers: the cells that are ready, the models, each trained once, then the other cells."""

import json
import math
import time
import uuid
from pathlib import Path
from typing import Literal

import torch

from bench.atomic import write_text
from bench.errors import UsageError
from bench.registry import importable
from bench.runner.cells import Cell
from bench.runner.config import Config
from bench.runner.jobs import shares
from bench.runner.keys import Keys
from bench.runner.launchers import run_locally, run_on_slurm, slurm_executor
from bench.runner.shard import Task, report_path
from bench.runner.weights import Weights
from bench.runner.work import Worker

SLURM_WORKERS = 8


class Dispatcher:
    """With one local worker, ``worker`` does everything in this process."""

    def __init__(self, config: Config, cells: list[Cell], worker: Worker, folder: Path) -> None:
        self.config, self.worker = config, worker
        self.folder = folder / "workers" / uuid.uuid4().hex[:8]
        self.gpus = torch.cuda.device_count() if worker.device == torch.device("cuda") else 0
        self.slurm = None
        stranded = [cell.column.method.name for cell in cells if not importable(cell.column.method.name)]
        if config.launcher == "slurm":
            self.slurm = slurm_executor(self.folder, config.slurm, worker.device.type == "cuda")
            self.count = config.workers or SLURM_WORKERS
        elif stranded:
            self.count = config.workers or 1
        else:
            self.count = config.workers or max(1, self.gpus)
        self.in_this_process = self.count == 1 and not self.slurm
        if stranded and not self.in_this_process:
            raise UsageError(f"other processes cannot import {stranded[0]}; put it in a file and pass plugins=[FILE]")

    def fill(self, cells: list[Cell], models: list[Weights], keys: Keys) -> None:
        """Cells that need no training come first, since training can take far longer than all of them."""
        self._compute(cells, keys)
        if models:
            self._train(models)
            self._compute(cells, keys)

    def _compute(self, cells: list[Cell], keys: Keys) -> None:
        jobs = self.worker.missing(cells, keys)
        if self.in_this_process:
            self.worker.compute(jobs)
        elif jobs:
            self._launch("compute", shares(jobs, self.count))

    def _train(self, models: list[Weights]) -> None:
        if self.in_this_process:
            for weights in models:
                self.worker.train(weights)
            return
        for depth in sorted({len(weights.lineage) for weights in models}):  # each after the one that it starts from
            names = [weights.path.name for weights in models if len(weights.lineage) == depth]
            count = min(self.count, len(names))
            self._launch("train", [names[index::count] for index in range(count)])

    def _launch(self, stage: Literal["train", "compute"], shared_out: list[list[str]]) -> None:
        worker, files = self.worker, []
        if time.monotonic() > worker.deadline:
            return
        for index, share in enumerate(shared_out):
            task = Task(
                config=self.config,
                stage=stage,
                share=share,
                device=f"cuda:{index % self.gpus}" if self.gpus and not self.slurm else str(worker.device),
                store=worker.store.root.resolve(),
                log=worker.log.resolve(),
                stop_at=None if worker.deadline == math.inf else time.time() + worker.deadline - time.monotonic(),
            )
            files.append(self.folder / f"{stage}-{index}-{uuid.uuid4().hex[:4]}.json")
            write_text(files[-1], task.model_dump_json())
        if self.slurm:
            run_on_slurm(files, self.slurm)
        else:
            run_locally(files)
        for file in files:
            if report_path(file).exists():
                worker.failed.update(json.loads(report_path(file).read_bytes()))
            else:
                worker.fail(f"worker {file.stem}", [], f"it died before its end; any logs are in {self.folder}\n")
                worker.died = True
