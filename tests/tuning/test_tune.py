import json
import math

import numpy as np
import pytest

import bench
from bench.locations import bundled
from bench.registry import method_class, method_summaries, tuned_method
from bench.reporting.rows import RunFolder
from bench.tuning.choices import Choice, read_choices, shipped_choices
from bench.tuning.search import Search
from bench.tuning.tune import FEWEST_TRIALS


@pytest.mark.parametrize("peak", [(0, 1), (2, 0), (2, 1), (4, 1), (3, 2)])
def test_eight_trials_find_the_top_of_a_hill(peak):
    search = Search({"a": range(5), "b": range(3)})
    for _ in range(8):
        search.record(point := search.propose(), -math.dist(point, peak))
    assert (search.best, len(search.scores)) == (peak, 8)


def test_small_gains_elsewhere_do_not_keep_the_search_from_a_large_one():
    search = Search({"rate": range(5), "b": range(4), "c": range(2)})
    for _ in range(8):
        rate, b, c = point = search.propose()
        search.record(point, rate + 0.1 * (b + c))
    assert search.best[0] == 4


@pytest.fixture
def keys(tmp_path, images, small_backbone, monkeypatch):
    """A folder with a validation and a test image, and two methods whose best settings are known."""
    monkeypatch.setattr("bench.registry._REGISTERED", dict(bench.registry._REGISTERED))

    @bench.register("offset")
    class Offset(bench.Method):
        needs = None
        search_space = {"shift": (-0.1, 0.0, 0.1, 0.2, 0.3), "scale": (1.0, 1.5, math.pi)}
        shift: float = 0.3
        scale: float = 1.5

        def adapt(self, model, y, physics, **_):
            return bench.Result((physics.start(y) * self.scale + self.shift) / (self.scale < 3))

    for split in ("validation", "test"):
        (tmp_path / "scans" / split).mkdir(parents=True)
    np.save(tmp_path / "scans/validation/a.npy", images((24, 20), 1)[0, 0].numpy())
    np.save(tmp_path / "scans/test/b.npy", images((24, 20), 2)[1, 0].numpy())
    return {
        **{"datasets": tmp_path / "scans", "masks": "gaussian", "ratios": 0.5, "noise": 0.02, "steps": 1},
        **{
            "backbones": small_backbone,
            "device": "cpu",
            "precision": "fp32",
            "quiet": True,
            "out": tmp_path / "tuning",
        },
        **{"methods": ["pretrained", "offset", "bias_tuning"], "method": {"bias_tuning": {"draws": 1}}},
    }


def test_every_method_gets_the_same_trials_on_validation_images_alone_and_run_uses_the_result(keys, tiny, tmp_path):
    chosen = bench.tune("mri_noisy", trials=9, **keys)
    assert chosen["offset"] == {"shift": 0, "scale": 1}
    rows, file = RunFolder(tmp_path / "tuning").rows(), tmp_path / "tuning/tuned.yaml"
    assert rows.groupby("method").options.nunique().to_dict() == {"offset": 9, "bias_tuning": 9}
    assert (set(rows.split), set(rows["sample"])) == ({"validation"}, {"validation/a.npy"})
    entry = read_choices(file)["offset"]
    assert entry.search_space["scale"] == [1, 1.5, math.pi]
    assert max(trial["psnr"] or 0 for trial in entry.trials) == pytest.approx(
        rows.psnr[rows.method == "offset"].max(), abs=1e-3
    )
    assert "1 validation image of own-" in entry.tuned_on

    used = tiny(methods=["offset", {"name": "offset", "options": {"scale": 2}}], tuned=file, samples=1)
    assert list(map(json.loads, used.options)) == [{"shift": 0, "scale": 1}, {"shift": 0, "scale": 2}]


def test_a_time_limit_chooses_nothing_and_a_later_call_keeps_other_entries(keys, tmp_path):
    keys["methods"], file = "offset", tmp_path / "tuning/tuned.yaml"
    assert bench.tune("mri_noisy", time_limit=1e-9, **keys) == {}
    assert not file.exists()
    file.write_text("ttt: {chosen: {lr: 1e-4}}")
    assert bench.tune("mri_noisy", **keys | {"method": {"offset": {"scale": 1}}}) == {"offset": {"shift": 0}}
    assert list(read_choices(file)) == ["ttt", "offset"]


def test_a_papers_setting_stays_whatever_was_tuned(tiny, tmp_path):
    (tmp_path / "mine.yaml").write_text("adaptnet: {chosen: {lr: 0.5, alpha: 0.2}}\r\n", encoding="utf-8-sig")
    methods = [{"name": "adaptnet", "options": {"variant": variant, "draws": 1}} for variant in ("tuned", "paper")]
    options = map(json.loads, tiny(methods=methods, tuned=tmp_path / "mine.yaml", samples=1, steps=0).options)
    assert [(used["lr"], used["alpha"]) for used in options] == [(0.5, 0.2), (1e-3, 1)]
    printed = {"ddssl": 1e-4, "pnp_ttt": 1e-5, "ttt": 1e-5, "zs_ssl": 5e-4, "bnn": 1e-4, "asgld": 2e-3}
    assert {name: bench.get_method(name, variant="paper").lr for name in printed} == printed


def test_naming_the_shipped_file_is_the_same_as_the_default(tiny):
    keys = {"methods": ["adaptnet", "bias_tuning"], "samples": 1, "steps": 10, "time_limit": 1e-9}
    default, named = tiny(**keys), tiny(tuned=bundled("results") / "tuned.yaml", **keys)
    assert named.options.tolist() == default.options.tolist()
    assert json.loads(named.options[0])["lr"] == pytest.approx(1e-3)


@pytest.mark.parametrize(("steps", "rate"), [(20, 0.01), (50, 0.01), (10, 0.005)])
def test_a_rate_is_lowered_only_below_the_steps_that_it_was_tuned_at(steps, rate):
    choice = Choice(chosen={"lr": 0.01}, steps=20, trials=[{"lr": 0.01, "psnr": 30}])
    assert tuned_method("adaptnet", choice, {"steps": steps}).lr == rate


@pytest.mark.parametrize("name", shipped_choices())
def test_a_shipped_default_is_the_winner_of_its_recorded_trials(name):
    choice, search = shipped_choices()[name], Search(shipped_choices()[name].search_space)
    declared = method_class(name).search_space
    assert search.space.keys() == declared.keys()
    assert all(set(values) <= set(declared[option]) for option, values in search.space.items())
    assert len(choice.trials) == FEWEST_TRIALS
    for trial in choice.trials:
        point = search.propose()
        assert search.options(point).items() <= trial.items()
        search.record(point, trial["psnr"] or -math.inf)
    assert choice.chosen == search.options(search.best)
    assert choice.chosen.items() <= dict(bench.get_method(name)).items()
    assert "validation" in choice.tuned_on
    assert "test" not in choice.tuned_on


@pytest.mark.parametrize("steps", [1, 10])
def test_the_tuned_rate_does_no_harm_in_a_short_run(images, scores, steps):
    x, physics = images((48, 40), 1), bench.MRI(bench.make_mask("gaussian", (48, 40)), 0.1)
    y, model = physics.measure(x), bench.load_model("brain_noisy")
    short = bench.get_method("adaptnet", steps=steps, draws=4)
    assert scores(short.adapt(model, y, physics).image, x) > scores(model(y, physics), x) - 0.3
    assert short.lr < bench.get_method("adaptnet").lr
    assert bench.get_method("adaptnet", steps=steps, lr=0.02).lr == 0.02


def test_every_search_space_has_room_for_the_trials():
    spaces = filter(None, (method_class(name).search_space for name in method_summaries()))
    assert min(math.prod(map(len, space.values())) for space in spaces) >= FEWEST_TRIALS
