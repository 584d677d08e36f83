"""No command replaces what the product did not write, and what release 0.2.0 wrote can be written again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import bench
from bench import ownership
from bench.choices import Choice, check_choices, read_choices, write_choices
from bench.reporting.rows import COLUMNS, RunFolder

OLD = Path(__file__).with_name("release_0_2_0")


def users_file(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("mine")
    return Path(path)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_file_is_replaced_only_while_it_holds_what_was_written(tmp_path):
    path = tmp_path / "my image.txt"
    for text in ("first", "second"):
        ownership.write_text(path, text)
    assert path.read_text() == "second"
    users_file(path)
    with pytest.raises(bench.UsageError, match="was changed"):
        ownership.write_text(path, "third")
    ownership.keep_only(tmp_path, [])
    assert path.read_text() == "mine"


@pytest.mark.parametrize(
    "name", ["tables/document.tex", "tables/table1_intervals.md", "figures/curves.pdf", "figures/panel1.png", "tables"]
)
def test_a_run_refuses_a_users_file_before_any_work(tiny, tmp_path, name):
    users_file(tmp_path / "run" / name)
    before = contents(tmp_path)
    with pytest.raises(bench.UsageError, match=r"did not write it|not a writable folder"):
        tiny(figures=["curves", "panel"])
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("run/report.html", "report run"),
        ("run/verdicts.md", "report run"),
        ("run/evidence.csv", "report run"),
        ("run/tables/table1.tex", "tables run"),
        ("all/tables/document.tex", "merge run --out all"),
        ("all/samples.csv", "merge run --out all"),
        ("speed.json", "speed --json speed.json"),
        ("model.safetensors", "train --out model.safetensors dataset=sample_photos"),
    ],
)
def test_no_command_replaces_a_users_file(cli, tiny, tmp_path, name, command):
    tiny(methods="zero_filled", samples=1)
    users_file(name)
    before = contents(tmp_path)
    assert cli(*command.split())[0] == 2
    assert contents(tmp_path) == before


def test_trials_and_results_never_replace_each_other(tiny, tmp_path):
    tiny(methods="zero_filled", samples=1)
    before = contents(tmp_path)
    with pytest.raises(bench.UsageError, match="holds the results of a run"):
        bench.tune("mri_noisy", out=tmp_path / "run", methods="bias_tuning")
    assert contents(tmp_path) == before
    tiny(methods="zero_filled", samples=1, title="Trials", out=tmp_path / "trials")
    with pytest.raises(bench.UsageError, match="holds the trials"):
        tiny(out=tmp_path / "trials")


def test_tuning_adds_to_a_users_file_and_replaces_none_of_it(tmp_path):
    path, mine = tmp_path / "tuned.yaml", "# from my notes\nttt: {chosen: {lr: 0.5}}"
    path.write_text(mine)
    with pytest.raises(bench.UsageError, match="did not write it"):
        check_choices(path, ["ttt"])
    write_choices(path, {"ddssl": Choice(chosen={"lr": 0.1})})
    assert path.read_text().startswith(mine)
    assert list(read_choices(path)) == ["ttt", "ddssl"]


def test_a_rerun_in_a_merged_folder_drops_no_row(cli, tiny, tmp_path):
    for method in ("zero_filled", "pretrained"):
        tiny(methods=method, out=tmp_path / method)
    assert cli("merge", "zero_filled", "pretrained", "--out", "run")[0] == 0
    for _ in range(2):
        with pytest.raises(bench.UsageError, match="would drop 2 of its finished rows"):
            tiny(methods="zero_filled")
        assert len(tiny(methods=["zero_filled", "pretrained"])) == 4


def test_a_run_is_not_written_over_the_scans_that_it_reads(tiny, tmp_path, images):
    (tmp_path / "scans/images").mkdir(parents=True)
    np.save(tmp_path / "scans/images/a.npy", images((24, 20), 1)[0, 0].numpy())
    for out in ("scans", "scans/images"):
        with pytest.raises(bench.UsageError, match="where the run would write"):
            tiny(datasets=tmp_path / "scans", out=tmp_path / out)


def test_a_run_of_release_0_2_0_opens_whole_and_is_written_again(cli, tmp_path):
    shutil.copytree(OLD, tmp_path, dirs_exist_ok=True)
    run = RunFolder(tmp_path / "run")
    rows, tables = run.rows(), contents("run/tables")
    assert (list(rows), len(rows), len(run.curves()), set(rows.inputs)) == (list(COLUMNS), 6, 6, {""})
    Path("run/report.html").write_text("<title>run: tta-recon-bench report</title>")
    for command in ("tables run", "report run", "merge run --out all"):
        assert cli(*command.split())[0] == 0
    assert all(path.read_bytes() == content for path, content in tables.items() if path.suffix == ".csv")
    assert RunFolder(tmp_path / "all").rows().equals(rows)
    assert "1 threads" in Path("run/report.html").read_text(encoding="utf-8")
    assert cli("run", "--suite", "tiny.yaml", "--out", "run")[0] == 0
    assert run.rows().status.tolist() == ["ok"] * 6
    assert "" not in set(run.rows().inputs)
    assert json.loads(Path("run/run.json").read_text())["format"] == 1


def test_a_run_that_was_copied_without_its_hidden_files_is_written_again(cli, tmp_path):
    shutil.copytree(OLD, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    notes = users_file("run/tables/notes.tex")
    assert cli("run", "--suite", "tiny.yaml", "--out", "run", "methods=zero_filled")[0] == 0
    assert "Pre-trained" not in Path("run/tables/table.tex").read_text(encoding="utf-8")
    assert notes.read_text() == "mine"


@pytest.mark.parametrize(
    ("command", "resumes"),
    [("run --suite a", True), ("reconstruct a --out b", True), ("run --suite a --dry-run", False), ("speed", False)],
)
def test_an_interrupt_promises_saved_work_only_where_some_is_saved(cli, monkeypatch, command, resumes):
    def interrupted(arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(f"bench.cli.{command.split()[0]}.main", interrupted)
    status, _, error = cli(*command.split())
    assert (status, "saved" in error, "kept" in error) == (130, resumes, False)
