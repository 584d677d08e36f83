"""From a checkpoint to a network."""

import inspect
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from bench.devices import choose_device
from bench.errors import UsageError, unknown
from bench.models.admm_net import ADMMNet
from bench.models.checkpoint import read_record
from bench.models.direct import Restormer, UNet
from bench.models.dncnn import DnCNN
from bench.models.fista_net import FISTANet
from bench.models.general import General
from bench.models.network import EngineChoice, Network
from bench.models.score import ScoreModel
from bench.models.splitting import Splitting
from bench.models.unrolled import Unrolled
from bench.models.zoo import model_path
from bench.settings import validated

ARCHITECTURES: dict[str, type[Network]] = {"unrolled": Unrolled, "general": General, "dncnn": DnCNN} | {
    network.role: network for network in (UNet, Restormer, ADMMNet, FISTANet, Splitting, ScoreModel)
}
RELEASED_LAYERS = ("conv_D", *(f"conv{i}" for i in range(1, 8)), "conv_G")
UNREADABLE = (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, IndexError, AttributeError, TypeError)


def build(architecture: str, shape: Mapping[str, Any]) -> Network:
    """A network whose weights are still to be loaded or initialised."""
    if architecture not in ARCHITECTURES:
        raise unknown("architecture", architecture, ARCHITECTURES)
    try:
        with torch.random.fork_rng(devices=[]):  # PyTorch's layers draw from the global generator
            return ARCHITECTURES[architecture](**shape)
    except (TypeError, ValueError, IndexError, RuntimeError):
        keys = map(str, inspect.signature(ARCHITECTURES[architecture]).parameters.values())
        raise unknown(f"shape for {architecture}:", dict(shape), keys) from None


def _from_release(state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """AdaptNet's authors share one bias between conv2, conv3 and conv4, and never use ``bias1``."""
    ours = {}
    for stage in range(12):
        theirs, bias = f"fcs.{stage}.", state[f"fcs.{stage}.bias"]
        ours[f"stages.{stage}.step"] = state[theirs + "lambda_step"]
        for index, layer in enumerate(RELEASED_LAYERS):
            ours[f"stages.{stage}.cnn.convs.{index}.weight"] = state[theirs + layer]
            if index < 8:
                has_bias = layer in ("conv2", "conv3", "conv4")
                ours[f"stages.{stage}.cnn.convs.{index}.bias"] = bias if has_bias else torch.zeros_like(bias)
    return ours


def read_weights(path: Path) -> Any:
    """What a safetensors file or a file of PyTorch's holds. No pickled code is run."""
    return load_file(path) if path.suffix.lower() == ".safetensors" else torch.load(path, "cpu", weights_only=True)


def load_model(
    name: str | Path, *, device: str | torch.device = "cpu", precision: str = "auto", engine: str = "fast"
) -> Network:
    """Load a shipped model by its name in docs/models.md, or a checkpoint by its path. No pickled code is run.

    It comes frozen. A backbone is called as ``model(y, physics)`` and a denoiser as ``model(x)``, in plain fp32.
    ``precision`` and ``engine`` name the `bench.Engine` that methods use for it when ``adapt`` is given none.
    """
    chosen = validated(EngineChoice, {"name": engine, "precision": precision}, "load_model")
    path = model_path(name)
    record = read_record(path)
    model = build(record.architecture, record.shape)
    try:
        state = read_weights(path)
        if "fcs.0.conv_D" in state:
            state = _from_release(state)
        model.load_state_dict(state)
    except UNREADABLE as error:
        raise UsageError(f"{path} is not a plain state dict of the {record.architecture} network") from error
    model.default_engine = chosen
    return model.to(choose_device(device)).eval().requires_grad_(False)
