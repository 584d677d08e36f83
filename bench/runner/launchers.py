"""Running worker processes: on this machine, or as a Slurm job array."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from bench.cores import available_cores
from bench.errors import UsageError, unknown

SLURM_DEFAULTS = {"time": 240, "cpus_per_task": 2, "job_name": "bench", "use_srun": True}
SQUEUE_SECONDS = 30  # to answer in
MOST_SQUEUE_FAILURES = 10  # in a row


def _command(task_file: Path) -> list[str]:
    return [sys.executable, "-m", "bench.runner.shard", str(task_file.resolve())]


def run_locally(task_files: Sequence[Path]) -> None:
    """The workers share the cores, and end when this call does."""
    threads = os.environ.get("OMP_NUM_THREADS") or str(max(1, available_cores() // len(task_files)))
    with ExitStack() as running:
        workers = []
        for task_file in task_files:
            workers.append(
                running.enter_context(
                    subprocess.Popen(_command(task_file), env=os.environ | {"OMP_NUM_THREADS": threads})
                )
            )
            running.callback(workers[-1].terminate)
        for worker in workers:
            worker.wait()


class Requeued:
    """A Slurm task that submitit queues again on pre-emption or at its time limit. The store is its checkpoint."""

    def __call__(self, task_file: Path) -> None:
        from bench.runner.shard import main

        main(task_file)

    def checkpoint(self, task_file: Path) -> Any:
        import submitit.helpers

        return submitit.helpers.DelayedSubmission(self, task_file)


def slurm_executor(folder: Path, options: Mapping[str, Any], gpu: bool) -> Any:
    """``options`` are submitit's names for sbatch's, such as ``partition``, ``time`` (minutes) and ``mem``."""
    try:
        import submitit
    except ImportError:
        raise UsageError("launcher=slurm needs submitit: install this package with its 'slurm' extra") from None
    if not shutil.which("sbatch"):
        raise UsageError("launcher=slurm needs Slurm's sbatch on the PATH; launcher=local runs here")
    executor = submitit.SlurmExecutor(folder, max_num_timeout=100)
    for key in options:
        if key not in executor._valid_parameters():
            raise unknown("key under slurm:", key, sorted(executor._valid_parameters()))
    executor.update_parameters(**SLURM_DEFAULTS | ({"gpus_per_node": 1} if gpu else {}) | dict(options))
    return executor


def _queued(array: str) -> bool:
    """Asks squeue, since submitit's own wait never sees a killed job on a cluster without accounting."""
    command = ["squeue", "--me", "--all", "--noheader", "--format=%F"]
    answer = subprocess.run(command, capture_output=True, text=True, check=True, timeout=SQUEUE_SECONDS)
    return array in answer.stdout.split()


def _wait_for(array: str) -> None:
    """A busy controller fails to answer now and then, so squeue is given several chances."""
    pause, failures = 1.0, 0
    while True:
        try:
            if not _queued(array):
                return
            failures = 0
        except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
            failures += 1
            if failures == MOST_SQUEUE_FAILURES:
                reason = error.stderr if isinstance(error, subprocess.CalledProcessError) else "no answer"
                raise OSError(
                    f"squeue failed {failures} times in a row ({reason.strip()}). Job {array} may still be running; "
                    "once it has ended, the same command collects its work"
                ) from error
        time.sleep(pause := min(1.05 * pause, 30))


def run_on_slurm(task_files: Sequence[Path], executor: Any) -> None:
    """Submit one array and wait for it. An interrupt cancels it."""
    jobs = executor.map_array(Requeued(), [task_file.resolve() for task_file in task_files])
    try:
        _wait_for(jobs[0].job_id.partition("_")[0])
    except KeyboardInterrupt:
        for job in jobs:
            job.cancel(check=False)
        raise
