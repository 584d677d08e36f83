"""How many cores this process may use, which under Slurm or in a container is fewer than the machine has."""

import math
import os
from contextlib import suppress
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")
QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])  # in versions 2 and 1


def _container_cores() -> int | None:
    for names in QUOTA_FILES:
        with suppress(OSError, ValueError):  # no such file, or the quota is "max"
            quota, period = (int(word) for name in names for word in (CGROUP / name).read_text().split())
            if quota > 0:
                return math.ceil(quota / period)
    return None


def _slurm_cores() -> int | None:
    cores = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE", "")
    return int(cores) if cores.isdecimal() else None


def available_cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(filter(None, (allowed, _container_cores(), _slurm_cores())), default=1)


def limit_threads() -> None:
    """Let torch start no more threads than there are cores, unless ``OMP_NUM_THREADS`` says how many."""
    import torch

    if not os.environ.get("OMP_NUM_THREADS") and torch.get_num_threads() > available_cores():
        torch.set_num_threads(available_cores())
