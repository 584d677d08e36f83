import gc
import json
import types

import numpy as np
import pandas as pd
import pytest
import torch

import bench
from bench.registry import method_class, method_summaries
from bench.runner.layers import builtin_suites
from bench.runner.truths import Truth


@pytest.fixture
def spy(monkeypatch):
    """The arguments of each call of the method `spy`."""
    calls = []
    monkeypatch.setattr("bench.registry._REGISTERED", dict(bench.registry._REGISTERED))

    @bench.register("spy")
    class Spy:
        redraws = True

        def __init__(self, tag: int = 0):
            pass

        def adapt(self, model, y, physics, **keywords):
            redrawn = [keywords["redraw"]() for _ in range(2)] if keywords["redraw"] else []
            calls.append(types.SimpleNamespace(model=model, y=y, physics=physics, redrawn=redrawn, **keywords))
            return bench.Result(physics.start(y))

    return calls


def reachable_arrays(root):
    """Through attributes, containers and closures; not through classes, modules or a function's globals."""
    pending, seen = [root], set()
    while pending:
        item = pending.pop()
        if id(item) in seen or isinstance(item, type | types.ModuleType):
            continue
        seen.add(id(item))
        if isinstance(item, torch.Tensor | np.ndarray | Truth):
            yield item
        elif isinstance(item, types.FunctionType):
            pending += item.__closure__ or ()
        else:
            pending += gc.get_referents(item)


def holds(call, truth):
    same_size = (a for a in reachable_arrays(call) if isinstance(a, Truth) or np.prod(a.shape) == truth.numel())
    return any(isinstance(a, Truth) or torch.equal(torch.as_tensor(a).flatten(), truth.flatten()) for a in same_size)


def test_a_method_gets_the_kept_samples_of_measured_kspace_and_nothing_of_the_others(spy, raw, tmp_path, kspace_of):
    kspace, method_class("spy").needs = kspace_of(1)[0], None
    np.save(tmp_path / "scan.npy", kspace)
    raw(methods="spy", datasets=tmp_path / "scan.npy")
    kept = spy[0].physics.mask[0, 0] != 0
    assert kept.float().mean() == 0.5
    assert not spy[0].y[..., ~kept].any()
    assert not any(isinstance(item, Truth | np.ndarray) for item in reachable_arrays(spy[0]))

    def tensors(call):
        return [item for item in reachable_arrays(call) if item.numel() > 1]

    np.save(tmp_path / "scan.npy", np.where(kept, kspace, -kspace))
    raw(methods="spy", datasets=tmp_path / "scan.npy")
    scale = spy[0].y.norm() / spy[1].y.norm()  # the runner brings the reference to peak 1
    for first, second in zip(tensors(spy[0]), tensors(spy[1]), strict=True):
        torch.testing.assert_close(first, second * scale if first is spy[0].y else second, atol=1e-3, rtol=0)


def test_only_redraw_can_reach_the_clean_image(tiny, spy, images):
    tiny(methods="spy", protocols=["single", "redrawn"], samples=1)
    single, redrawn = spy
    assert single.redraw is None
    assert not holds(single, images((24, 20), 1))
    assert holds(redrawn, images((24, 20), 1))
    assert len({scan.numpy().tobytes() for scan in (redrawn.y, *redrawn.redrawn)}) == 3
    noise = single.y - single.physics.A(images((24, 20), 1))
    replayed = single.physics.measure(torch.zeros(1, 1, 24, 20), single.seeds)
    assert not torch.allclose(noise, replayed, atol=0.01)


@pytest.mark.parametrize("name", method_summaries())
def test_with_y_fixed_the_clean_image_changes_no_reconstruction(tiny, weights_for, tmp_path, monkeypatch, name):
    keys = {"physics": "ct", "size": [20, 20], "views": 8, "noise": 1e4} if name == "fbp" else {}
    options = {"own_weights": False} if "own_weights" in method_class(name).model_fields else {}
    weights = weights_for(method_class(name))
    measure, image, scans = bench.Physics.measure, Truth.image, []
    monkeypatch.setattr(bench.Physics, "measure", lambda *a: (scans.append(measure(*a)), scans[0])[1])

    def reconstruct(out):
        row = tiny(
            methods=[{"name": name, "options": options, "weights": weights and str(weights)}],
            samples=1,
            out=tmp_path / out,
            **keys,
        ).iloc[0]
        return row.psnr, np.load(tmp_path / out / row.image)

    honest = reconstruct("a")
    monkeypatch.setattr(Truth, "image", lambda scan: 1 - image(scan))
    swapped = reconstruct("b")
    assert abs(swapped[0] - honest[0]) > 1
    assert np.array_equal(swapped[1], honest[1])


def test_methods_share_a_scan_while_images_and_seeds_do_not(tiny, spy):
    tiny(methods="spy", method={"spy": {"tag": [1, 2]}}, seeds=[0, 1])
    first, other_image, reseeded, both, other_method, *_ = spy
    assert torch.equal(first.y, other_method.y)
    assert not torch.equal(first.y, reseeded.y)
    assert not torch.equal(first.physics.mask, other_image.physics.mask)
    assert len({*first.seeds, *other_image.seeds, *reseeded.seeds, *both.seeds}) == 4


def test_a_run_writes_the_documented_files(tiny, tmp_path, images, scores):
    rows, out = tiny(figures=["curves", "panel", "spectrum"], ratios=[0.25, 0.5]), tmp_path / "run"
    promised = "dataset split sample subject size mask ratio noise backbone method label options protocol seed steps"
    assert {*promised.split(), "status", "psnr", "ssim", "seconds"} <= set(pd.read_csv(out / "samples.csv"))
    assert len(rows) == 2 * 2 * 3
    assert (rows.status == "ok").all()
    assert (rows.sampled == rows.ratio).all()
    assert (rows.weights == "").tolist() == (rows.method == "zero_filled").tolist()
    stored = torch.tensor(np.stack([np.load(out / name) for name in rows.image[:2]]))[:, None]
    np.testing.assert_allclose(scores(stored, images((24, 20), 2)), rows.psnr[:2], atol=1e-4)
    curves = pd.read_csv(out / "curves.csv")
    assert sorted(set(curves.step)) == [0, 1, 2]
    np.testing.assert_allclose(curves[curves.step == 0].psnr, rows[rows.method == "pretrained"].psnr, atol=1e-3)
    record = json.loads((out / "run.json").read_text())
    assert record["config"]["parts"]["main"]["ratios"] == [0.25, 0.5]
    assert all(len(entry["sha256"]) == 64 for kind in ("datasets", "weights") for entry in record[kind].values())
    for name in ("curves", "panel1", "spectrum"):
        assert (out / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")
        assert (out / f"figures/{name}.png").stat().st_size > 10_000


def test_redrawn_rows_stand_apart_beside_their_control(tiny, tmp_path):
    rows = tiny(methods=["zero_filled", "bias_tuning"], protocols=["single", "redrawn"], steps=8)
    means = rows.groupby(["protocol", "method"]).psnr.mean()
    assert set(means["redrawn"].index) == {"pretrained", "bias_tuning"}
    assert means["redrawn", "pretrained"] > means["single", "pretrained"] + 0.3
    table = (tmp_path / "run/tables/table1_redrawn.tex").read_text()
    assert "Protocol redrawn" in table
    assert "textbf" not in table


def test_an_oracle_is_labelled_and_is_the_curves_peak(tiny, tmp_path):
    rows = tiny(methods=["bias_tuning", {"name": "bias_tuning", "oracle": True}], samples=1, steps=5)
    assert rows.label.tolist() == ["Bias tuning", "Bias tuning (oracle)"]
    assert rows.psnr[1] == pd.read_csv(tmp_path / "run/curves.csv").psnr.max()


def test_options_and_steps_take_the_documented_priority(tiny):
    limits = {"steps": None, "step_limit": 1, "samples": 1, "methods": ["bias_tuning", "gain_tuning"]}
    rows = tiny(method={"gain_tuning": {"steps": 2, "lr": [0, 0.01]}}, **limits)
    assert rows.steps.tolist() == [1, 2, 2]
    assert rows.label.tolist() == ["Bias tuning", "Gain tuning (lr=0)", "Gain tuning (lr=0.01)"]
    assert tiny(method={"gain_tuning": {"steps": 2}}, **limits | {"steps": 3}).steps.tolist() == [3, 3]


def test_a_missing_model_is_announced_trained_once_and_described_truly(tiny, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "cache"))
    keys = {"backbones": "mine", "methods": "ddssl", "training": {"steps": 2, "size": [16, 16]}, "quiet": False}
    keys["models"] = {"mine": {"shape": {"stages": 1}, "dataset": "brain"}}
    assert tiny(dry_run=True, **keys).empty
    assert capsys.readouterr().out.count("to train:") == 2
    assert not list(tmp_path.iterdir())
    assert set(tiny(train=False, **keys).status) == {"no model"}
    assert set(tiny(**keys).weights) == {"mine_ddssl"}
    assert "ddssl on sample_photos, 8 images, 2 steps" in (tmp_path / "run/tables/table1.tex").read_text().replace(
        "\\_", "_"
    )
    capsys.readouterr()
    tiny(dry_run=True, **keys)
    assert capsys.readouterr().out.splitlines()[1:] == ["to compute: 0 of 2 rows"]


def test_a_method_with_a_network_of_its_own_trains_it_on_the_backbones_data_and_is_marked_short(tiny, tmp_path, cli):
    training = {"shape": {"stages": 1, "width": 4}, "dataset": "sample_photos", "size": [16, 16], "steps": 3}
    keys = {"methods": ["pretrained", "admm_net"], "method": {"admm_net": {"training": training}}, "samples": 1}
    frozen, own = tiny(backbones="knee_noisy", **keys).itertuples()
    assert (own.weights, own.training_images, own.full_training) == ("knee_noisy_admm_net", 3, 60_000)
    assert (frozen.training_images, frozen.short_training, own.short_training) == (24_000, True, True)
    recipe = json.loads((tmp_path / "run/run.json").read_text())["weights"][own.weights]["recipe"]
    assert (recipe["ratios"], recipe["start"]) == ([0.125, 0.25], None)
    assert (tmp_path / "run/tables/table1.md").read_text(encoding="utf-8").count("‡") == 2  # the heading and the legend
    words = "train --method admm_net --like knee_noisy --out m.safetensors shape.stages=1 shape.width=4 steps=3"
    assert cli(*words.split(), "dataset=sample_photos", "size=[16,16]")[0] == 0
    assert tiny(methods={"name": "admm_net", "weights": "m.safetensors"}, samples=1).psnr[0] == own.psnr


def test_cells_that_need_no_training_are_not_kept_waiting_and_each_recipe_has_its_name(tiny, monkeypatch):
    recipes = [{"shape": {"stages": 1, "width": width}, "dataset": "sample_photos", "steps": 1} for width in (2, 3)]
    monkeypatch.setattr("bench.runner.work.Worker.train", lambda worker, _: setattr(worker, "deadline", 0))
    rows = tiny(methods=["admm_net", "pretrained"], method={"admm_net": {"training": recipes}}, samples=1)
    assert rows.status.tolist() == ["no model", "no model", "ok"]
    assert rows.weights.nunique() == 3


def test_a_long_training_is_costed_first_and_starts_only_once_the_other_table_is_out(
    tiny, tmp_path, capsys, monkeypatch
):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("bench.runner.run.training_minutes", lambda *_: 1500)
    monkeypatch.setattr("bench.runner.work.Worker.train", interrupt)
    with pytest.raises(KeyboardInterrupt):
        tiny(methods=["admm_net", "fista_net", "pretrained"], samples=1, quiet=False)
    before, _, table = capsys.readouterr().out.partition("table1:")
    assert "about 50.0 hours" in before
    assert "train=false" in before
    rows = pd.read_csv(tmp_path / "run/samples.csv")
    assert rows.status.tolist() == ["no model", "no model", "ok"]
    assert all(f"{rows.psnr[2]:.2f}" in text for text in (table, (tmp_path / "run/tables/table1.tex").read_text()))


def test_the_quick_scale_says_what_it_leaves_out_and_runs_what_is_named(tiny, tmp_path, capsys):
    small = {"masks": "radial", "ratios": 0.25, "size": [24, 24], "samples": 1, "steps": 1, "figures": []}
    rows = bench.run("mri_noisy", scale="quick", out=tmp_path / "all", **small)
    printed = capsys.readouterr().out
    assert "sparse_mri" in set(rows.method)
    assert printed.splitlines()[1] == "left out: rei, bnn, asgld, gan, admm_net, restormer"
    assert "Left out of this run: rei" in (tmp_path / "all/tables/table1.md").read_text(encoding="utf-8")
    assert set(tiny(methods="asgld", samples=1).method) == {"asgld"}


def test_a_suite_sets_the_budget_that_its_paper_used(tiny):
    keys = {"methods": "bias_tuning", "budgets": {"bias_tuning": 3}, "samples": 1, "steps": None}
    rows = pd.concat([tiny(**keys), tiny(step_limit=2, **keys)])
    assert rows[["steps", "full_budget"]].to_numpy().tolist() == [[3, 3], [2, 3]]


@pytest.mark.parametrize("suite", builtin_suites())
def test_every_suite_runs_offline_at_a_token_size(tmp_path, monkeypatch, compile_latex, suite):
    monkeypatch.delenv("BENCH_DATA", raising=False)
    token = {"samples": 1, "size": [24, 24], "steps": 1, "training": {"steps": 1, "patch": 16}}
    if suite == "raw":
        token |= {"size": None, "samples": 2}
    few = {name: {"draws": 1} for name in ("adaptnet", "metacs", "full_tuning", "bias_tuning", "gain_tuning")}
    rows = bench.run(suite, scale="quick", out=tmp_path, quiet=True, method=few, figures=[], **token)
    assert set(rows.status) == {"ok"}
    tables = json.loads((tmp_path / "run.json").read_text())["config"]["tables"]
    assert (
        compile_latex(tmp_path / "tables/document.tex").count("Mean PSNR") == len(tables) * rows.protocol.nunique() > 0
    )


@pytest.mark.data
@pytest.mark.parametrize("suite", builtin_suites())
def test_every_suite_plans_at_full_scale(tmp_path, capsys, suite):
    bench.run(suite, scale="full", out=tmp_path, dry_run=True)
    first, *_, last = capsys.readouterr().out.splitlines()
    assert "full scale" in first
    assert "sample" not in first
    assert int(last.split()[2]) > 0


def test_quarter_scores_the_top_left_of_each_image_at_its_own_resolution(tiny, tmp_path, images):
    (row,) = tiny(quarter=True, size=[48, 42], samples=1, methods="zero_filled").itertuples()
    assert row.size == "24x21"
    np.testing.assert_array_equal(np.load(tmp_path / "run" / row.truth), images((48, 42), 1)[0, 0, :24, :21])
