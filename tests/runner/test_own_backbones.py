"""The user's own network in suites and in tuning."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import bench
from bench import UsageError
from bench.runner.suites import load_config
from bench.runner.weights import WeightsFinder

pytestmark = pytest.mark.usefixtures("own_registry")

NETWORK = """
import torch

class Scaled(torch.nn.Module):
    def __init__(self, start=1.0):
        super().__init__()
        self.conv = torch.nn.Conv2d(1, 1, 1)
        self.load_state_dict({"conv.weight": torch.full((1, 1, 1, 1), start), "conv.bias": torch.zeros(1)})

    def forward(self, y, physics):
        return self.conv(physics.A_adjoint(y))

def build():
    return Scaled(0.5)
"""


@pytest.fixture(autouse=True)
def _in_a_folder_with_the_network(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("net.py").write_text(NETWORK)


def save_weights(gain):
    torch.save({"conv.weight": torch.full((1, 1, 1, 1), gain), "conv.bias": torch.zeros(1)}, "007")


def test_a_target_gets_its_arguments_and_its_weights(tiny):
    save_weights(0.25)
    Path("suite.yaml").write_text(
        "defaults: [mri_noisy]\nbackbones:\n  - net.py:build\n"
        "  - {_target_: 'net.py:Scaled', start: 0.75, label: Given}\n"
        "  - {_target_: 'net.py:Scaled', weights: 007, label: Loaded}\n"
    )
    backbones = load_config("suite.yaml", "quick", {}).parts["main"].backbones
    rows = tiny(backbones=backbones, methods=["zero_filled", "pretrained"], samples=1)
    images = {(row.backbone, row.method): np.load(Path("run", row.image)) for row in rows.itertuples()}
    for name, gain in {"net": 0.5, "Given": 0.75, "Loaded": 0.25}.items():
        np.testing.assert_allclose(images[name, "pretrained"], gain * images[name, "zero_filled"], atol=1e-6)


def test_code_and_weights_are_part_of_a_rows_identity_and_their_place_is_not(computed):
    def run(file="net.py"):
        backbone = {"_target_": f"{file}:Scaled", "weights": Path("007")}
        units = computed(backbones=backbone, methods=["zero_filled", "pretrained"], samples=1)
        return units, computed.rows.inputs[1]

    save_weights(0.9)
    _, first = run()
    Path("elsewhere").mkdir()
    assert run(shutil.copy("net.py", "elsewhere")) == ([], first)
    save_weights(0.8)
    units, second = run()
    assert units == ["pretrained"]
    Path("net.py").write_text(NETWORK.replace("(y))", "(y)).abs()"))
    units, third = run()
    assert units == ["pretrained"]
    assert len({first, second, third}) == 3


def test_two_networks_of_one_name_are_refused(tiny):
    with pytest.raises(UsageError, match=r"two networks are called net.Scaled; label each"):
        tiny(backbones=[{"_target_": "net.py:Scaled", "start": start} for start in (0.5, 1.0)])


def test_a_recipe_never_runs_code():
    Path("net.py").write_text("open('ran', 'w').close()")
    grid = load_config("mri_noisy", "quick", {"models": {"more": {"start": "net.py:build"}}}).parts["main"]
    with pytest.raises(UsageError, match="unknown model"):
        WeightsFinder().named_by_user("more", grid)
    assert not Path("ran").exists()


def test_a_worker_builds_the_network_too_and_says_if_it_gets_another(tiny):
    Path("net.py").write_text(NETWORK + "\nimport os\ndef unsteady():\n    return Scaled(1 / os.getpid())\n")
    rows = tiny(backbones=["net.py:build", "net.py:unsteady"], methods="pretrained", samples=1, workers=2)
    assert rows.status.tolist() == ["ok", "failed"]
    assert "builds another network in each process" in Path("run/errors.log").read_text()


def test_tuning_takes_an_own_network(images):
    Path("scans/validation").mkdir(parents=True)
    np.save("scans/validation/a.npy", images((16, 16), 1)[0, 0])
    keys = {"datasets": "scans", "masks": "radial", "ratios": 0.5, "steps": 1}
    chosen = bench.tune("mri_noisy", out="t", quiet=True, backbones="net.py:build", methods="ttt", **keys)
    assert "lr" in chosen["ttt"]
    assert ", net" in Path("t/tuned.yaml").read_text()
