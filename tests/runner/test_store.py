"""Nothing computed is lost, and nothing stale is reused."""

import shutil

import numpy as np
import pandas as pd
import pytest

import bench

PLUGIN = '''
"""{doc}"""
import bench
from my_helper import SCALE

calls = []

@bench.register("mine")
class Mine(bench.Method):
    needs = None
    def adapt(self, model, y, physics, **_):
        image = SCALE * physics.start(y)
        {fault}
        return bench.Result(image)
'''


@pytest.fixture
def plugin(tmp_path, own_registry):
    """``plugin(...)``: write a method and its helper, and return the keys that run it."""

    def write(doc="A method.", scale=1, fault="pass"):
        (tmp_path / "my_helper.py").write_text(f"SCALE = {scale}")
        (tmp_path / "my_method.py").write_text(PLUGIN.format(doc=doc, fault=fault))
        return {"plugins": [tmp_path / "my_method.py"], "methods": ["zero_filled", "mine"]}

    return write


def same(first, second):
    columns = ["sample", "method", "ratio", "psnr"]
    frames = (rows[columns].sort_values(columns[:3], ignore_index=True) for rows in (first, second))
    pd.testing.assert_frame_equal(*frames, atol=1e-3, rtol=0)


def test_only_what_is_new_is_computed(computed, tiny, tmp_path):
    assert len(computed(samples=1)) == 3
    assert computed(samples=1, methods=["bias_tuning", "pretrained", "zero_filled"]) == []
    assert len(computed(samples=2)) == 3
    assert computed(method={"bias_tuning": {"lr": 0.01}}) == ["bias_tuning"] * 2
    assert len(computed(ratios=[0.5, 0.25])) == 6
    same(computed.rows, tiny(ratios=[0.25, 0.5], out=tmp_path / "straight"))
    assert len(computed(precision="bf16", methods="zero_filled")) == 2


def test_changed_data_or_weights_are_noticed(computed, tmp_path, small_backbone):
    scans, weights = np.random.default_rng(0).random((2, 24, 20)), tmp_path / "w.safetensors"
    np.save(tmp_path / "scans.npy", scans)
    shutil.copy(small_backbone, weights)
    keys = {"datasets": tmp_path / "scans.npy", "backbones": weights}
    assert len(computed(**keys)) == 6
    np.save(tmp_path / "scans.npy", [scans[0], scans[1] ** 2])
    assert len(computed(**keys)) == 3
    shutil.copy(bench.models.zoo.model_path("brain_noisy"), weights)
    assert sorted(set(computed(**keys))) == ["bias_tuning", "pretrained"]


def test_a_methods_code_and_its_helpers_count_but_its_docs_do_not(computed, plugin):
    assert len(computed(**plugin())) == 4
    assert computed(**plugin(doc="Reworded.")) == []
    assert computed(**plugin(scale=0.9)) == ["mine"] * 2
    assert computed(**plugin(scale=0.9, fault="image = image.relu()")) == ["mine"] * 2


def test_a_truncated_unit_is_computed_again(computed, tmp_path):
    computed()
    before, victim = computed.rows, next((tmp_path / "run/store").glob("*/*.npz"))
    victim.write_bytes(victim.read_bytes()[:200])
    assert len(computed()) == 1
    same(before, computed.rows)


@pytest.mark.parametrize(
    ("fault", "failed"), [("1 / 0", 2), ("image /= len(calls.append(0) or calls) % 2", 1), ("image = image[0]", 2)]
)
def test_a_failing_method_fails_its_own_cells_and_is_retried(computed, plugin, tmp_path, fault, failed):
    computed(**plugin(fault=fault))
    assert computed.rows.status.tolist().count("failed") == failed
    table = pd.read_csv(tmp_path / "run/tables/table1.csv")
    assert table.status.tolist() == ["ok", "failed"]
    assert np.isnan(table.psnr[1])
    assert "mine on sample" in (tmp_path / "run/errors.log").read_text()
    assert computed(**plugin(fault=fault)) == ["mine"] * failed


def test_a_failure_sets_the_exit_status(cli, plugin):
    path = plugin(fault="1 / 0")["plugins"][0]
    status, out, _ = cli(
        "run", "--suite", "mri_noisy", f"plugins=[{path}]", "methods=mine", "figures=[]", "--scale=quick"
    )
    assert status == 1
    assert "errors.log" in out


def test_a_time_limit_leaves_dashes_and_the_next_call_goes_on(tiny, tmp_path):
    assert set(tiny(time_limit=1e-9).status) == {"not run"}
    assert set(pd.read_csv(tmp_path / "run/tables/table1.csv").status) == {"not measured"}
    assert set(tiny().status) == {"ok"}


def test_a_new_run_removes_its_predecessors_tables_and_no_other_file(tiny, tmp_path):
    tiny(protocols=["single", "redrawn"], methods="pretrained")
    (tmp_path / "run/tables/notes.tex").write_text("mine")
    tiny(methods="pretrained")
    assert {path.name for path in (tmp_path / "run/tables").glob("*.tex")} == {
        "document.tex",
        "notes.tex",
        "table1.tex",
        "table1_intervals.tex",
    }


def test_someone_elses_samples_are_not_overwritten(tiny, tmp_path):
    (tmp_path / "samples.csv").write_text("mine")
    with pytest.raises(bench.UsageError, match="not the folder of a run"):
        tiny(out=tmp_path)
    assert (tmp_path / "samples.csv").read_text() == "mine"
