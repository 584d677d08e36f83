"""A row, a trained model and a stored unit are identified by the content of what went into them."""

import importlib
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import bench
from bench.models.checkpoint import read_record
from bench.runner import weights, work
from bench.runner.keys import inputs_of
from bench.runner.plan import plan
from bench.runner.run import configure

pytestmark = pytest.mark.usefixtures("own_registry")

PLUGIN = """
import importlib
import numpy as np
import bench
{top}

@bench.register("mine")
class Mine(bench.Method):
    needs = None
    file: str = ""
    def adapt(self, model, y, physics, **_):
        {inside}
        return bench.Result(SCALE * physics.start(y))
"""
TOKEN = {"shape": {"stages": 1, "width": 4}, "size": [16, 16], "steps": 1, "batch": 1}


def plugin(folder, top="", inside=""):
    folder.mkdir(exist_ok=True)
    (folder / "my_method.py").write_text(PLUGIN.format(top=top, inside=inside))
    return {"plugins": [folder / "my_method.py"], "methods": "mine", "samples": 1}


def planned(suite="mri_noisy", scale="quick", **keys):
    few = {"masks": "gaussian", "ratios": 0.25, "size": [24, 20], "samples": 1, "steps": 2, "methods": "pretrained"}
    return plan(configure(suite, scale, few | keys))


def inputs(**keys):
    return [value for cell in planned(**keys) for value in inputs_of(cell)]


def random_image(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path, np.random.default_rng(seed).random((24, 20)))


def mask_file(path, seed, size=(24, 20)):
    np.save(path, bench.make_mask("gaussian", size, seed=seed).numpy())
    return str(path)


@pytest.mark.parametrize(
    "where",
    [
        {"top": "from helper import SCALE"},
        {"top": "from middle import SCALE"},
        {"inside": "from helper import SCALE"},
        {"inside": "from package.inner import SCALE"},
        {"inside": "SCALE = importlib.import_module('helper').SCALE"},
    ],
    ids=["at the top", "through another", "inside", "from a package", "by name"],
)
def test_a_helper_that_is_edited_between_two_calls_runs_as_edited(computed, tmp_path, monkeypatch, where):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    (tmp_path / "middle.py").write_text("from helper import SCALE")
    (tmp_path / "package").mkdir()
    (tmp_path / "package/inner.py").write_text("from helper import SCALE")
    keys, found = plugin(tmp_path, **where), []
    for scale in ("1.0", "0.5", "1.0"):
        (tmp_path / "helper.py").write_text(f"SCALE = {scale}")
        found.append((len(computed(**keys)), np.load(tmp_path / "run" / computed.rows.image[0]).max()))
    peak = found[0][1]
    assert found == [(1, peak), (1, peak / 2), (0, peak)]


def test_two_plugins_each_get_their_own_helper_of_one_name(tiny, tmp_path):
    peaks = []
    for scale in (1, 0.5):
        keys = plugin(tmp_path / str(scale), top="from helper import SCALE")
        (tmp_path / str(scale) / "helper.py").write_text(f"SCALE = {scale}")
        peaks.append(np.load(tmp_path / "run" / tiny(**keys).image[0]).max())
    assert peaks[1] == peaks[0] / 2


def test_an_imported_method_whose_file_has_changed_is_not_stored_as_the_new_code(computed, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    plugin(tmp_path, top="SCALE = 1")
    module = importlib.import_module("my_method")
    plugin(tmp_path, top="SCALE = 0.25")
    computed(methods="mine", samples=1)
    old = computed.rows.psnr[0]
    importlib.reload(module)
    assert computed(methods="mine", samples=1) == ["mine"]
    assert computed.rows.psnr[0] < old - 1


@pytest.mark.parametrize(("named", "read"), [("own/scale.npy", "self.file"), ("own", "self.file + '/scale.npy'")])
def test_a_file_that_an_option_names_counts_by_its_content(computed, tmp_path, named, read):
    keys = plugin(tmp_path, inside=f"SCALE = float(np.load({read}))")
    counts = []
    for folder, scale in (("a", 1), ("a", 0.5), ("b", 0.5)):
        (tmp_path / folder / "own").mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / folder / "own/scale.npy", scale)
        counts.append(len(computed(method={"mine": {"file": str(tmp_path / folder / named)}}, **keys)))
    assert counts == [1, 1, 0]


@pytest.mark.parametrize("when", ["top", "inside"])
def test_a_file_that_a_plugin_opens_by_itself_counts_too(computed, tmp_path, capsys, when):
    keys, found = plugin(tmp_path, **{when: f"SCALE = float(np.load(r'{tmp_path / 'scale.npy'}'))"}), []
    for scale in (1.0, 1.0, 0.5):
        np.save(tmp_path / "scale.npy", scale)
        computed(dry_run=True, quiet=False, **keys)
        count = len(computed(**keys))
        assert f"to compute: {count} of" in capsys.readouterr().out
        found.append((count, np.load(tmp_path / "run" / computed.rows.image[0]).max()))
    peak = found[0][1]
    assert found == [(1, peak), (0, peak), (1, peak / 2)]


def test_a_plugins_own_log_outdates_nothing(computed, tmp_path):
    keys = plugin(tmp_path, top="SCALE = 1", inside=f"with open(r'{tmp_path / 'log'}', 'a+') as log: log.write('ran')")
    assert computed(**keys | {"samples": 2}) == ["mine"] * 2
    assert computed(**keys | {"samples": 2}) == []


def test_a_plugin_that_keeps_state_gives_an_image_one_result(tiny, tmp_path):
    @bench.register("remembering")
    class Remembering(bench.Method):
        seen: list[int] = []

        def adapt(self, model, y, physics, **_):
            images = model(y, physics)
            for index in range(len(images)):
                images[index] *= 0.9 ** len(self.seen)
                self.seen.append(index)
            next(model.parameters()).mul_(0.5)
            return bench.Result(images)

    rows = tiny(methods=["remembering", "pretrained"], samples=3)
    np.testing.assert_allclose(rows.psnr[:3], rows.psnr[3:], atol=1e-3)


def test_built_in_methods_get_whole_batches_and_a_model_is_loaded_once(tiny, monkeypatch):
    execute, load_model, batches, loads = work.execute, weights.load_model, [], []
    monkeypatch.setattr(work, "execute", lambda cell, scans, *a: batches.append(scans) or execute(cell, scans, *a))
    monkeypatch.setattr(weights, "load_model", lambda path, **k: loads.append(path) or load_model(path, **k))
    tiny(samples=3, steps=1)
    assert [len({scan.sample.subject for scan in scans}) for scans in batches] == [3, 3, 3]
    assert len(loads) == 2  # to check it while planning, and to use it


def test_inputs_are_those_of_the_rows_whatever_the_precision_or_the_paths(tiny, tmp_path, small_backbone):
    rows = tiny(methods="pretrained", samples=1, masks=mask_file(tmp_path / "m.npy", 0), precision="bf16")
    moved = {"backbones": shutil.copy(small_backbone, tmp_path), "masks": mask_file(tmp_path / "other.npy", 0)}
    assert inputs(precision="fp32", **moved) == rows.inputs.tolist()


def test_each_input_changes_the_inputs(tmp_path):
    changes = [
        {},
        {"size": [24, 24]},
        {"noise": 0.2},
        {"seeds": 1},
        {"protocols": "redrawn"},
        {"backbones": "knee_noisy"},
        {"methods": "zero_filled"},
        {"method": {"pretrained": {"flips": True}}},
        {"masks": mask_file(tmp_path / "a.npy", 0)},
        {"masks": mask_file(tmp_path / "b.npy", 1)},
    ]
    assert len({inputs(**change)[0] for change in changes}) == len(changes)


def test_inputs_are_known_before_training_and_need_no_built_in_training_images(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("BENCH_DATA", raising=False)
    keys = {"backbones": "mine", "models": {"mine": {}}, "training": TOKEN}
    before = inputs(**keys)
    assert tiny(methods="pretrained", samples=1, **keys).inputs.tolist() == before == inputs(**keys)
    assert inputs(**keys | {"training": TOKEN | {"dataset": "brain"}}) != before
    assert not (tmp_path / "cache/data").exists()


def test_a_recipe_is_its_images_masks_and_start_wherever_they_lie(tmp_path, small_backbone):
    def weights(folder, train="a", image=0, mask=0, start=small_backbone):
        folder = tmp_path / folder
        random_image(folder / "a.npy", image)
        random_image(folder / "b.npy", 9)
        splits = {"train": [train], "test": sorted({"a", "b"} - {train})}
        files = [{"path": f"{name}.npy", "subject": name} for name in "ab"]
        (folder / "card.yaml").write_text(json.dumps({"title": "Mine", "splits": splits, "files": files}))
        recipe = {"dataset": str(folder / "card.yaml"), "masks": [mask_file(folder / "m.npy", mask, (16, 16))]}
        recipe["start"] = str(shutil.copy(start, folder / "start.safetensors"))
        return planned(backbones="mine", models={"mine": {}}, training=TOKEN | recipe)[0].weights.path

    first = weights("here")
    assert weights("there") == first
    other = bench.models.zoo.model_path("brain_noisy")
    changed = [weights("here", **change) for change in ({"train": "b"}, {"image": 1}, {"mask": 1}, {"start": other})]
    assert len({first, *changed}) == 5


@pytest.mark.parametrize("changed", ["data", "start"])
def test_train_does_not_pass_off_old_weights_after_an_input_changed(cli, tmp_path, small_backbone, changed):
    random_image(tmp_path / "scans/train/a.npy", 0)
    shutil.copy(small_backbone, "start.safetensors")
    words = ["train", "dataset=scans", "start=start.safetensors", "steps=2", "batch=1", "--out"]
    assert cli(*words, "done.safetensors")[0] == 0
    assert "stopped at step 1" in cli(*words, "half.safetensors", "--time-limit=1e-9")[1]
    if changed == "data":
        random_image(tmp_path / "scans/train/a.npy", 1)
    else:
        shutil.copy("done.safetensors", "start.safetensors")
    status, _, error = cli(*words, "done.safetensors")
    assert (status, "today's data" in error) == (2, True)
    assert "stopped at step 1" in cli(*words, "half.safetensors", "--time-limit=1e-9")[1]


@pytest.mark.parametrize("method", ["ddssl", "metacs"])
def test_asking_for_training_replaces_shipped_weights_and_the_quick_scale_alone_does_not(method):
    def weights(scale, **keys):
        own = {method: {"own_weights": True}}
        return planned(scale=scale, datasets="sample", methods=method, method=own, **keys)[0].weights

    assert weights("full", training={"steps": 60_000}).recipe.steps == 60_000
    assert weights("quick", training={"steps": 5}).recipe.steps == 5
    for shipped in (weights("quick"), weights("full"), weights("full", training={"batch": 1})):
        assert shipped.path == bench.models.zoo.model_path(f"brain_noisy_{method}")


def test_run_json_records_what_computed_the_rows(tiny, tmp_path, monkeypatch):
    def record(torch_version, **keys):
        monkeypatch.setattr("bench.runner.environment._software", lambda: {"versions": {"torch": torch_version}})
        tiny(methods="zero_filled", **keys)
        return json.loads((tmp_path / "run/run.json").read_text())

    record("old")
    assert record("new")["versions"] == {"torch": "old"}
    both = record("new", samples=3)["computed_by"]
    assert [(each["versions"]["torch"], each["rows"]) for each in both] == [("old", 2), ("new", 1)]


def test_a_checkpoint_of_format_1_opens_whole():
    path = Path(__file__).with_name("release_0_2_0") / "model.safetensors"
    record = read_record(path)
    assert (record.format, record.images, record.recipe.steps, record.seen) == (1, 8, 3, None)
    assert bench.load_model(path).shape == record.shape
