"""`bench reproduce` on a plan of its own, from the bundled scans."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from bench.reporting.rows import RunFolder
from bench.runner import work

SUITE = {
    "datasets": ["sample"],
    "samples": 2,
    "size": [24, 20],
    "methods": ["pretrained", {"name": "bias_tuning", "label": "Biases"}, {"name": "bias_tuning", "oracle": True}],
    "steps": 2,
    "figures": [],
}
TRAINED = {"dataset": "sample_photos", "size": [24, 20], "shape": {"stages": 1, "width": 4}, "steps": 2, "batch": 1}


@pytest.fixture
def reproduce(cli, tmp_path, monkeypatch, small_backbone):
    """``reproduce(*words, **suite)``: its output and how many images it computed, on a machine with an empty cache."""
    folder, computed, execute = tmp_path / "reference", [], work.execute
    folder.mkdir()
    (folder / "plan.yaml").write_text("runs: {first: mine.yaml}")

    def counted(cell, scans, *others):
        computed.extend(scans)
        return execute(cell, scans, *others)

    def call(*words, **suite):
        (folder / "mine.yaml").write_text(yaml.safe_dump(SUITE | {"backbones": [str(small_backbone)]} | suite))
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)
        computed.clear()
        status, out, error = cli("reproduce", "--out", folder, "device=cpu", *words)
        assert status == 0, out + error
        return out, len(computed)

    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(work, "execute", counted)
    return call


def files():
    return {path: path.read_bytes() for path in Path("reference/first").rglob("*") if path.is_file()}


def test_it_goes_on_from_the_committed_rows_and_ends_as_a_plain_run_does(reproduce, cli):
    folder = RunFolder(Path("reference/first"))
    assert reproduce(samples=1)[1] == 2
    assert "3 of 6 rows to compute" in reproduce("--dry-run")[0]
    assert reproduce() == ("first: 6 of 6 rows are finished\n", 2)
    finished = files()
    assert reproduce()[1] == 0
    assert files() == finished
    assert not [path for path in finished if path.suffix in (".npy", ".npz")]
    assert cli("run", "--suite", "reference/mine.yaml", "--out", "plain", "device=cpu")[0] == 0
    plain, same = RunFolder(Path("plain")), ["sample", "label", "inputs", "psnr"]
    pd.testing.assert_frame_equal(folder.rows()[same], plain.rows()[same], atol=0.02)
    pd.testing.assert_frame_equal(folder.curves(), plain.curves(), atol=0.02)
    assert sum(source["rows"] for source in folder.record()["computed_by"]) == 6


def test_a_new_label_costs_nothing_and_a_new_option_only_its_column(reproduce):
    reproduce()
    assert reproduce(methods=["pretrained", {"name": "bias_tuning", "label": "Renamed"}])[1] == 0
    assert "Renamed" in Path("reference/first/tables/table.md").read_text()
    assert reproduce(methods=["pretrained", {"name": "bias_tuning", "options": {"lr": 1e-5}}])[1] == 2
    assert len(RunFolder(Path("reference/first")).rows()) == 4


def test_rows_of_a_trained_model_are_kept_whole_or_computed_again_together(reproduce):
    trained = {"models": {"mine": TRAINED}, "backbones": ["mine"], "methods": ["pretrained"]}
    reproduce(**trained)
    assert reproduce(**trained)[1] == 0
    assert not list(Path("cache").rglob("*.safetensors"))
    assert reproduce(**trained | {"methods": ["pretrained", "bias_tuning"]})[1] == 4


def test_a_run_waits_for_its_tuning_and_uses_it(reproduce, images):
    Path("scans/validation").mkdir(parents=True)
    np.save("scans/validation/a.npy", images((24, 20), 1)[0, 0])
    tuning = {"suite": "mine.yaml", "datasets": ["scans"], "methods": ["sparse_mri"]}
    Path("reference/plan.yaml").write_text(yaml.safe_dump({"runs": {"first": "mine.yaml"}, "tunings": {"own": tuning}}))
    suite = {"methods": ["sparse_mri"], "tuned": "own.yaml"}
    assert "needs the tuning own" in reproduce("--dry-run", **suite)[0]
    assert reproduce(**suite)[1] == 8 + 2
    chosen = yaml.safe_load(Path("own.yaml").read_text())["sparse_mri"]["chosen"]
    assert chosen.items() <= yaml.safe_load(RunFolder(Path("reference/first")).rows().options[0]).items()


def test_two_processes_share_the_plan(reproduce):
    reproduce("--dry-run")
    Path("reference/plan.yaml").write_text("runs: {first: mine.yaml, second: mine.yaml}")
    command = [sys.executable, "-m", "bench", "reproduce", "--out", "reference", "device=cpu"]
    processes = [subprocess.Popen(command) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert all((RunFolder(Path("reference", name)).rows().status == "ok").all() for name in ("first", "second"))
