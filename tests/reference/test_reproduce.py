"""`bench reproduce` on a plan of its own, from the bundled scans."""

import contextlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from bench.reporting.rows import RunFolder
from bench.runner import environment, work
from bench.runner.run import Run

SUITE = {
    "datasets": ["sample"],
    "samples": 2,
    "size": [24, 20],
    "methods": ["pretrained", {"name": "bias_tuning", "label": "Biases"}, {"name": "bias_tuning", "oracle": True}],
    "steps": 2,
    "figures": [],
}
TRAINED = {"dataset": "sample_photos", "size": [24, 20], "shape": {"stages": 1, "width": 4}, "steps": 2, "batch": 1}


class Stopped(BaseException):
    """Ends a command wherever it is, as an interrupt does."""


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


def test_a_long_training_waits_for_the_rows_of_a_short_one(reproduce, monkeypatch):
    def stopping_the_long_one(recipe, *others, train=work.train, **keys):
        if recipe.steps > TRAINED["steps"]:
            raise Stopped
        return train(recipe, *others, **keys)

    monkeypatch.setattr(work, "train", stopping_the_long_one)
    models = {"long": TRAINED | {"steps": 3}, "short": TRAINED}
    with pytest.raises(Stopped):
        reproduce(models=models, backbones=list(models), methods=["pretrained"])
    rows = RunFolder(Path("reference/first")).rows()
    assert set(rows.backbone[rows.status == "ok"]) == {"short"}


def test_each_environment_counts_once_and_only_for_the_rows_that_are_left(reproduce, monkeypatch):
    def counts(commit, *methods):
        monkeypatch.setattr(environment, "_software", lambda: {"commit": commit, "versions": {}})
        reproduce(methods=list(methods))
        record = RunFolder(Path("reference/first")).record()
        return [(source["commit"], source["rows"]) for source in record["computed_by"]]

    counts("old", "pretrained")
    assert counts("old", "pretrained", "zero_filled") == [("old", 4)]
    assert counts("new", "pretrained", "zero_filled", "bias_tuning") == [("old", 4), ("new", 2)]
    assert counts("newest", "zero_filled", "bias_tuning") == [("old", 2), ("new", 2)]


def test_a_complete_run_is_not_collected_again(reproduce, monkeypatch):
    reproduce(methods=["zero_filled"])
    monkeypatch.delattr(Run, "gather")
    assert reproduce(methods=["zero_filled"]) == ("first: 2 of 2 rows are finished\n", 0)


@pytest.fixture
def interrupt(monkeypatch):
    """Inside ``with interrupt(method):``, the command is stopped when it comes to that method."""

    @contextlib.contextmanager
    def at(method):
        def execute(cell, *others, usual=work.execute):
            if cell.column.method.name == method:
                raise Stopped
            return usual(cell, *others)

        with monkeypatch.context() as patch:
            patch.setattr(work, "execute", execute)
            with pytest.raises(Stopped):
                yield

    return at


def test_earlier_rows_stay_until_their_replacement_is_complete(reproduce, interrupt):
    reproduce(methods=["pretrained"])
    earlier, changed = files(), {"methods": ["zero_filled", "pretrained"], "noise": [0.2]}
    with interrupt("zero_filled"):
        reproduce(**changed)
    assert files() == earlier
    with interrupt("pretrained"):
        reproduce(**changed)
    assert earlier.items() < files().items()
    assert reproduce(**changed) == ("first: 4 of 4 rows are finished\n", 2)
    assert set(RunFolder(Path("reference/first")).rows().noise) == {0.2}
    assert not Path("reference/first/next").exists()


def test_a_tuning_that_is_cut_off_keeps_its_finished_methods_and_the_run_uses_them(reproduce, interrupt, images):
    Path("scans/validation").mkdir(parents=True)
    np.save("scans/validation/a.npy", images((24, 20), 1)[0, 0])
    tuning = {"suite": "mine.yaml", "datasets": ["scans"], "methods": ["sparse_mri", "metacs"]}
    Path("reference/plan.yaml").write_text(yaml.safe_dump({"runs": {"first": "mine.yaml"}, "tunings": {"own": tuning}}))
    suite = {"methods": ["sparse_mri", "metacs", "pretrained"], "tuned": "own.yaml"}
    suite["method"] = {"metacs": {"own_weights": False, "draws": 1}}
    with interrupt("metacs"):
        reproduce(**suite)
    rows = RunFolder(Path("reference/first")).rows()
    assert set(rows.method[rows.status == "ok"]) == {"pretrained"}
    assert "needs the tuning own (metacs)" in reproduce("--dry-run", **suite)[0]
    assert reproduce(**suite)[1] == 8 + 2 + 2
    choices, rows = yaml.safe_load(Path("own.yaml").read_text()), RunFolder(Path("reference/first")).rows()
    for name in tuning["methods"]:
        assert choices[name]["chosen"].items() <= json.loads(rows.options[rows.method == name].iloc[0]).items()


def test_two_processes_share_the_plan(reproduce):
    reproduce("--dry-run")
    Path("reference/plan.yaml").write_text("runs: {first: mine.yaml, second: mine.yaml}")
    command = [sys.executable, "-m", "bench", "reproduce", "--out", "reference", "device=cpu"]
    processes = [subprocess.Popen(command) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert all((RunFolder(Path("reference", name)).rows().status == "ok").all() for name in ("first", "second"))
