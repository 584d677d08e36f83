"""The user's own code as a backbone."""

from pathlib import Path

import deepinv
import pytest
import torch
from safetensors.torch import save_file

import bench
from bench.models.backbones import load_backbone, names_code, open_backbone

NET = """
import torch
from my_widths import WIDTH

def build(outputs=2):
    return torch.nn.Sequential(torch.nn.Conv2d(2, WIDTH, 1), torch.nn.ReLU(), torch.nn.Conv2d(WIDTH, outputs, 1))

def trained():
    model = build()
    model.load_state_dict(torch.load("w.pt"))
    return model

def broken():
    raise KeyError("depth")
"""
DENOISER = {"_target_": "deepinv.models.DnCNN", "in_channels": 2, "out_channels": 2, "depth": 3, "pretrained": None}


@pytest.fixture(autouse=True)
def _folder(own_registry, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("my_net.py").write_text(NET)
    Path("my_widths.py").write_text("WIDTH = 4\n")


def test_a_hydra_target_with_weights_is_the_network_that_was_saved():
    saved = deepinv.models.MoDL(deepinv.models.DnCNN(2, 2, depth=3, pretrained=None), num_iter=2)
    torch.save({"state_dict": saved.state_dict(), "epoch": 3}, "modl.pt")
    before = torch.get_rng_state()
    loaded = load_backbone(
        {"_target_": "deepinv.models.MoDL", "denoiser": DENOISER, "num_iter": 2, "weights": "modl.pt"}
    )
    torch.testing.assert_close(loaded.state_dict(), saved.state_dict(), rtol=0, atol=0)
    assert torch.equal(before, torch.get_rng_state())
    assert not loaded.training


@pytest.mark.parametrize("target", ["my_net.py:build", "my_net.build"])
def test_the_identity_follows_code_helpers_arguments_and_weights_but_not_comments(target):
    def identity(**more):
        return open_backbone({"_target_": target, **more}).identity

    seen = [identity()]
    Path("my_net.py").write_text(f"# A comment.\n{NET}")
    assert identity(label="Mine") == seen[0]
    Path("my_net.py").write_text(NET.replace("ReLU", "Tanh"))
    assert isinstance(load_backbone({"_target_": target})[1], torch.nn.Tanh)
    seen.append(identity())
    Path("my_widths.py").write_text("WIDTH = 5\n")
    assert load_backbone({"_target_": target})[0].out_channels == 5
    seen += [identity(), identity(outputs=1)]
    save_file({k: v + 1 for k, v in load_backbone({"_target_": target}).state_dict().items()}, "w.safetensors")
    seen.append(identity(weights="w.safetensors"))
    assert len(set(seen)) == 5


def test_weights_that_the_code_reads_itself_are_part_of_the_identity():
    state, seen = load_backbone("my_net.py:build").state_dict(), set()
    for shift in (0, 1, 0):
        torch.save({key: value + shift for key, value in state.items()}, "w.pt")
        seen.add(open_backbone("my_net.py:trained").identity)
    assert len(seen) == 2


def test_a_checkpoints_name_never_runs_code():
    assert not names_code("brain_noisy")
    assert open_backbone(Path("my_net.py:build").absolute()).name == "my_net"
    with pytest.raises(bench.UsageError, match="unknown model"):
        bench.load_model("my_net.py:build")


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        ("absent.py:build", "absent.py does not exist"),
        ("my_net.py", "as in my_net.py:build"),
        ("my_net.py:make", "defines no make"),
        ("my_net.py:broken", "KeyError: 'depth'"),
        ({"_target_": "builtins.dict"}, "gives a dict"),
        ({"_target_": "absent.Net"}, "No module named 'absent'"),
        ({"weights": "w.pt"}, "needs _target_"),
        ({"_target_": "my_net.py:build", "depth": 3}, "unexpected keyword argument 'depth'"),
        ({"_target_": "my_net.py:build", "weights": "absent.pt"}, "absent.pt do not exist"),
        ({"_target_": "my_net.py:build", "weights": "other.pt"}, "does not fit Sequential: Missing key"),
        ({"_target_": "my_net.py:build", "weights": "pickled.pt"}, "not a plain state dict"),
    ],
)
def test_what_cannot_be_built_says_why_in_one_line(description, cause):
    torch.save(torch.nn.Linear(1, 1).state_dict(), "other.pt")
    torch.save(torch.nn.Linear(1, 1), "pickled.pt")
    with pytest.raises(bench.UsageError, match=cause) as caught:
        load_backbone(description)
    assert "\n" not in str(caught.value)
