"""Whatever happens to a run, running it again ends in the table of a straight run."""

import multiprocessing
import os
import random
import resource
import shutil
import signal
import subprocess
import time

import pandas as pd
import pytest

from bench.cli.main import main
from bench.reporting.rows import RunFolder

pytestmark = pytest.mark.xdist_group("survival")

SUITE = """
datasets: [sample]
samples: 3
size: [32, 32]
masks: [gaussian, radial]
ratios: [0.25, 0.3, 0.4, 0.5]
steps: 6
device: cpu
precision: fp32
figures: []
backbones: [mine]
models:
  mine: {dataset: sample_photos, shape: {stages: 2}, patch: 16, steps: 30, batch: 1}
methods: [zero_filled, pretrained, adaptnet, bias_tuning, {name: ddssl}]
training: {steps: 30}
"""


@pytest.fixture(scope="module")
def straight(tmp_path_factory):
    """The suite's file, and the folder of one undisturbed run."""
    folder = tmp_path_factory.mktemp("straight")
    (folder / "suite.yaml").write_text(SUITE)
    assert main(["run", "--suite", str(folder / "suite.yaml"), "--out", str(folder / "run")]) == 0
    return folder / "suite.yaml", folder / "run"


@pytest.fixture
def words(straight, tmp_path, monkeypatch):
    """The same command for a new folder, with no model trained yet."""
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "cache"))
    return ["run", "--suite", str(straight[0]), "--out", str(tmp_path / "run")]


@pytest.fixture
def start(words):
    """``start()``: that command in a process of its own, forked from one that has its imports done."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["bench.runner.run", "torch._dynamo"])
    code = "import os, sys; from bench.cli.main import main; os.environ.update(environment); sys.exit(main(words))"

    def launch(before="pass"):
        process = context.Process(
            target=exec, args=(f"{before}\n{code}", {"words": words, "environment": dict(os.environ)})
        )
        process.start()
        return process

    return launch


def assert_same(run, straight):
    ours, theirs = (RunFolder(folder).rows() for folder in (run, straight[1]))
    exact = ["sample", "mask", "ratio", "label", "weights", "steps", "status"]
    pd.testing.assert_frame_equal(ours[exact], theirs[exact])
    assert (ours.psnr - theirs.psnr).abs().max() <= 0.02
    tables = (pd.read_csv(folder / "tables/table.csv") for folder in (run, straight[1]))
    pd.testing.assert_frame_equal(*tables, atol=0.002, rtol=0)


def units(folder):
    return len(list(folder.glob("store/*/[!.]*.npz")))


def test_twenty_kills_at_random_moments(start, words, straight, tmp_path):
    chance, stored = random.Random(0), [0]
    for kill in range(20):
        # A background job inherits an ignored SIGINT.
        process = start("import signal; signal.signal(signal.SIGINT, signal.default_int_handler)")
        while kill % 2 and process.is_alive() and units(tmp_path / "run") == stored[-1]:  # half wait for new work
            time.sleep(0.01)
        time.sleep(chance.uniform(0, 0.1 if kill % 2 else 0.4))
        os.kill(process.pid, (signal.SIGKILL, signal.SIGTERM, signal.SIGINT)[kill % 3])
        process.join()
        assert process.exitcode != 0
        stored.append(units(tmp_path / "run"))
    assert stored == sorted(stored)
    assert 10 <= stored[-1] < units(straight[1])
    assert main(words) == 0
    assert_same(tmp_path / "run", straight)


@pytest.mark.parametrize("room", [4_000, 30_000], ids=["for a unit", "for the rows"])
def test_a_full_disk(start, straight, tmp_path, monkeypatch, room):
    """A limit on file size makes writes fail midway, as a full disk does."""
    monkeypatch.undo()  # the straight run's models
    process = start(f"import resource; resource.setrlimit({resource.RLIMIT_FSIZE}, ({room}, {room}))")
    process.join()
    assert process.exitcode == 1
    assert not (tmp_path / "run/samples.csv").exists()
    (process := start()).join()
    assert process.exitcode == 0
    assert_same(tmp_path / "run", straight)


def test_two_runs_at_once_then_truncated_files(start, words, straight, tmp_path):
    processes = [start(), start()]
    for process in processes:
        process.join()
        assert process.exitcode == 0
    assert_same(tmp_path / "run", straight)
    assert units(tmp_path / "run") == units(straight[1])
    for pattern in (
        "run/store/*/*.npz",
        "run/samples.csv",
        "run/run.json",
        "run/images/*.npy",
        "cache/models/*.safetensors",
    ):
        os.truncate(next(tmp_path.glob(pattern)), 100)
    assert main(words) == 0
    assert_same(tmp_path / "run", straight)


def test_two_workers(words, straight, tmp_path):
    assert main([*words, "workers=2"]) == 0
    assert len(list(tmp_path.glob("run/workers/*/compute-*.done"))) == 4  # before training, and after
    assert_same(tmp_path / "run", straight)


def test_a_worker_that_dies_fails_its_own_cells(cli, tmp_path):
    (tmp_path / "crash.py").write_text(
        "import os, bench\n@bench.register('crash')\nclass Crash:\n    def adapt(self, *a, **k):\n        os._exit(9)\n"
    )
    keys = "plugins=crash.py methods=[zero_filled,crash] masks=radial ratios=0.25 size=[24,24] workers=2 figures=[]"
    assert cli("run", "--suite", "mri_noisy", "--scale=quick", "--out", "run", *keys.split())[0] == 1
    assert RunFolder(tmp_path / "run").rows().status.tolist() == ["ok", "ok", "failed", "failed"]


@pytest.mark.slurm
def test_slurm_with_a_pre_emption(start, words, straight, tmp_path):
    words += ["launcher=slurm", "workers=2", "slurm.cpus_per_task=1", f"slurm.job_name={tmp_path.name}"]
    process, deadline = start(), time.monotonic() + 240
    while not units(tmp_path / "run") and process.is_alive() and time.monotonic() < deadline:
        time.sleep(0.02)
    subprocess.run(["scancel", "--signal=USR2", "--state=RUNNING", f"--name={tmp_path.name}"], check=True)
    process.join(deadline - time.monotonic())
    process.kill()
    assert process.exitcode == 0
    assert any("Requeued job" in log.read_text() for log in tmp_path.glob("run/workers/*/*.out"))
    assert len(list(tmp_path.glob("run/workers/*/train-*.done"))) == 2
    assert_same(tmp_path / "run", straight)


def test_merging_shards_a_partial_run_and_an_archive(cli, straight, tmp_path):
    run = ["run", "--suite", straight[0], "--out"]
    cli(*run, "nothing", "--time-limit=1e-9")
    cli(*run, "a", "masks=gaussian")
    cli(*run, "b", "masks=radial", "store=shared")
    for kind in ("zip", "gztar"):
        archive = shutil.make_archive("b", kind, tmp_path, "b")
        assert cli("merge", "nothing", "a", archive, "--out", kind)[0] == 0
        assert_same(tmp_path / kind, straight)
    assert "to compute: 0 of 120" in cli(*run, "zip", "--dry-run")[1]


@pytest.mark.parametrize(
    ("column", "value", "said"), [("psnr", 1.0, "PSNR"), ("options", "{}", "options"), ("truth", "x", "clean image")]
)
def test_merging_refuses_conflicts(cli, straight, tmp_path, column, value, said):
    other = RunFolder(shutil.copytree(straight[1], tmp_path / "other"))
    rows = other.rows()
    rows.loc[7, column] = value
    other.write(rows, other.curves(), other.record())
    status, _, error = cli("merge", straight[1], other.path, "--out", "both")
    assert (status, said in error) == (2, True)
    assert not (tmp_path / "both").exists()
