"""Sharing work, cores and memory, and timing it fairly."""

import os
import time
import types

import numpy as np
import pytest
import torch

import bench
from bench import cores
from bench.recipe import Recipe
from bench.registry import method_class
from bench.runner import estimate, launchers, warm_up, work
from bench.runner.jobs import Job, shares
from bench.training.objectives import OBJECTIVES


def jobs_of(*counts):
    cell = types.SimpleNamespace(cost=len)
    return [Job(cell, [{f"{job}.{image}": None} for image in range(n)], {}) for job, n in enumerate(counts)]


@pytest.mark.parametrize(
    ("counts", "workers", "sizes"),
    [([8], 2, [4, 4]), ([21], 4, [6, 5, 5, 5]), ([6, 6, 6], 2, [9, 9]), ([2], 8, [1, 1])],
)
def test_one_cells_images_are_shared_among_workers(counts, workers, sizes):
    jobs = jobs_of(*counts)
    found = shares(jobs, workers)
    assert sorted(map(len, found), reverse=True) == sizes
    assert sorted(key for share in found for key in share) == sorted(key for job in jobs for key in job.keys)


def test_cells_stay_whole_where_there_are_enough_of_them():
    assert [len({key.partition(".")[0] for key in share}) for share in shares(jobs_of(*[21] * 8), 4)] == [2] * 4


def test_a_methods_seconds_do_not_hold_the_libraries_start_up(tiny, monkeypatch):
    method, clock, delays = method_class("zero_filled"), time.perf_counter, []
    solve = method.solve
    monkeypatch.setattr(warm_up, "_REHEARSED", set())
    monkeypatch.setattr(time, "perf_counter", lambda: clock() + (1000 if delays else 0))
    monkeypatch.setattr(method, "solve", lambda *arguments: delays.append("started") or solve(*arguments))
    assert tiny(methods="zero_filled", samples=1).seconds[0] < 1000


def test_a_file_that_changes_during_the_run_fails_its_rows(tiny, tmp_path, monkeypatch):
    def replace_mask(seed):
        np.save(tmp_path / "m.npy", bench.make_mask("gaussian", (24, 20), seed=seed).numpy())

    replace_mask(0)
    monkeypatch.setattr(work, "warm_up", lambda *_: replace_mask(1))
    assert tiny(masks=tmp_path / "m.npy", methods="zero_filled", samples=1).status.tolist() == ["failed"]
    assert "m.npy changed during the run" in (tmp_path / "run/errors.log").read_text()


def test_the_time_estimate_takes_one_small_image_and_gives_its_memory_back(monkeypatch):
    shapes, emptied = [], []

    def out_of_memory(model, batch):
        shapes.append(tuple(batch.x.shape))
        raise torch.OutOfMemoryError

    monkeypatch.setitem(OBJECTIVES, "supervised", out_of_memory)
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: emptied.append(True))
    assert estimate.training_minutes(Recipe(batch=64, shape={"stages": 1}), torch.device("cpu")) is None
    assert (shapes, emptied) == ([(1, 1, 64, 64)], [True])


@pytest.mark.parametrize(
    ("files", "variables", "threads"),
    [
        ({"cpu.max": "max 100000"}, {}, 32),
        ({"cpu.max": "250000 100000"}, {}, 3),
        ({"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000"}, {}, 4),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, {"SLURM_CPUS_PER_TASK": "2"}, 2),
        ({}, {"SLURM_CPUS_PER_TASK": "2", "OMP_NUM_THREADS": "64"}, 64),
    ],
)
def test_threads_follow_the_allocation(tmp_path, monkeypatch, files, variables, threads):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    counts = [64]
    monkeypatch.setattr(cores, "CGROUP", tmp_path)
    monkeypatch.setattr(os, "environ", variables)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(32), raising=False)
    monkeypatch.setattr(torch, "get_num_threads", lambda: counts[-1])
    monkeypatch.setattr(torch, "set_num_threads", counts.append)
    cores.limit_threads()
    monkeypatch.undo()
    assert counts[-1] == threads


@pytest.mark.parametrize("failures", [3, 1000])
def test_a_failing_squeue_is_retried_but_not_for_ever(tmp_path, monkeypatch, failures):
    calls = tmp_path / "calls"
    (tmp_path / "squeue").write_text(
        f"#!/bin/sh\necho >> '{calls}'\n[ $(wc -l < '{calls}') -gt {failures} ] || {{ echo down >&2; exit 1; }}\n"
    )
    (tmp_path / "squeue").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(launchers, "time", types.SimpleNamespace(sleep=lambda seconds: None))
    executor = types.SimpleNamespace(map_array=lambda *_: [types.SimpleNamespace(job_id="7_0")])
    if failures < launchers.MOST_SQUEUE_FAILURES:
        launchers.run_on_slurm([], executor)
    else:
        with pytest.raises(OSError, match=r"\(down\). Job 7 may still be running"):
            launchers.run_on_slurm([], executor)
    assert len(calls.read_text()) == min(failures + 1, launchers.MOST_SQUEUE_FAILURES)
