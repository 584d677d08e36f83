"""The how-tos' examples, against the wheel, in a folder that has a `methods.py` and a `datasets/` of its own."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from bench.locations import PACKAGE

pytestmark = pytest.mark.xdist_group("wheel")
SMALL = ["--scale=quick", "masks=radial", "ratios=0.25", "samples=1", "size=[24,24]", "steps=1", "figures=[]"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    source, site = tmp_path_factory.mktemp("build") / "source", tmp_path_factory.mktemp("site")
    shutil.copytree(PACKAGE.parent, source, ignore=shutil.ignore_patterns(".*", "local", "runs", "build", "*.egg-info"))
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation"], cwd=source, check=True, capture_output=True
    )
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert {name.split("/")[0] for name in wheel.namelist() if "dist-info" not in name} == {"bench"}
        assert {path.relative_to(source).as_posix() for path in source.glob("bench/**/*.py")} <= set(wheel.namelist())
        wheel.extractall(site)
    return site


@pytest.fixture
def python(site, tmp_path):
    shutil.copytree(PACKAGE.parent / "examples", tmp_path / "examples")
    (tmp_path / "datasets").mkdir()
    (tmp_path / "methods.py").write_text("raise RuntimeError")

    def call(*words):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output([sys.executable, *words], cwd=tmp_path, env=environment, text=True)

    return call


def test_the_main_job_gains_a_column_from_a_plugin_and_from_an_installed_package(python, site, tmp_path):
    assert str(site) in python("-c", "import bench; print(bench.__file__)")
    (tmp_path / "theirs.py").write_text(
        "import bench\nclass Theirs:\n    label = 'From a package'\n"
        "    def adapt(self, model, y, physics, **_):\n        return bench.Result(model(y, physics))\n"
    )
    (info := tmp_path / "theirs-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: theirs\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[bench.methods]\ntheirs = theirs:Theirs\n")
    out = python("-m", "bench", "run", "--suite", "mri_noisy", "plugins=[examples/my_method.py]", *SMALL)
    assert all(label in out for label in ("AdaptNet (tuned)", "Late tuning", "From a package"))


def test_a_method_and_a_suite_of_ones_own(python, tmp_path):
    assert len((tmp_path / "examples/my_method.py").read_text().splitlines()) < 25
    python("-c", "import examples.my_method, bench.testing; bench.testing.check_method('late_tuning')")
    assert "Ours" in python("-m", "bench", "run", "--suite", "examples/my_suite.yaml", "steps=2")


def test_own_scans(python, tmp_path):
    out = python("examples/own_scans.py")
    assert "supervised on own data, 1 image," in (tmp_path / "runs/own_scans/tables/table1.md").read_text("utf-8")
    assert "series-" in out


def test_own_kspace_beats_zero_filling_by_4_db(python, tmp_path):
    assert float(python("examples/own_kspace.py").split()[-1]) >= 4
    assert (tmp_path / "image_preview.png").exists()


def test_own_model_and_physics_gain_from_every_method(python):
    scores = {name: float(value) for name, value in re.findall(r"(\w+) ([\d.]+)", python("examples/own_model.py"))}
    frozen = scores.pop("frozen")
    assert len(scores) == 5
    assert min(scores.values()) > frozen + 0.3
