"""A worker process: ``python -m bench.runner.shard TASK.json``. It plans the run again, and does its own share."""

import io
import json
import math
import sys
import time
from contextlib import redirect_stderr
from pathlib import Path
from typing import Literal

from bench.atomic import write_text
from bench.cores import limit_threads
from bench.devices import choose_device
from bench.engine import Engine
from bench.runner.config import Config
from bench.runner.keys import Keys
from bench.runner.plan import plan
from bench.runner.store import Store
from bench.runner.work import Worker, untrained
from bench.settings import Settings

NOT_AS_PLANNED = (
    "its share is not what the command planned: a file has changed since, or a backbone's code builds another network "
    "in each process, or lies in the script that started the run\n"
)


class Task(Settings):
    """``share`` holds the file names of the models to ``train``, or the keys of the units to ``compute``."""

    config: Config
    stage: Literal["train", "compute"]
    share: list[str]
    device: str
    store: Path
    log: Path
    stop_at: float | None  # by time.time(), which other machines share


def report_path(task_file: Path) -> Path:
    """Where a worker that ran to its end lists the keys that failed."""
    return task_file.with_suffix(".done")


def main(task_file: Path) -> None:
    task = Task.model_validate_json(task_file.read_bytes())
    limit_threads()
    engine, device = Engine(precision=task.config.precision), choose_device(task.device)
    deadline = math.inf if task.stop_at is None else time.monotonic() + task.stop_at - time.time()
    worker = Worker(Store(task.store), engine, device, task.log, deadline, quiet=False)
    with redirect_stderr(io.StringIO()):  # the command has already said what its readers passed over
        cells = plan(task.config)
    if task.stage == "train":
        for weights in untrained(cells):
            if weights.path.name in task.share:
                worker.train(weights)
    else:
        keys, share = Keys(engine, device), set(task.share)
        if strange := share.difference(key for cell in cells if cell.ready for key in keys.of(cell)):
            worker.fail(f"worker {task_file.stem}", sorted(strange), NOT_AS_PLANNED)
        worker.compute(worker.missing(cells, keys, share))
    write_text(report_path(task_file), json.dumps(sorted(worker.failed)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
