"""A backbone that is the user's own code: ``my_net.py:build``, or a Hydra ``_target_`` with arguments and ``weights``.

Opening one runs that code. So its description must come from the user's own suite, command line or call, and never
from a stored run, a card or a checkpoint.
"""

import copy
import re
import sys
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import hydra.utils
import torch
from safetensors import SafetensorError
from torch import nn

from bench.devices import choose_device
from bench.errors import UsageError
from bench.hashing import digest
from bench.models.loading import UNREADABLE, load_model, read_weights
from bench.models.network import EngineChoice, weights_digest
from bench.settings import validated
from bench.sources import code_digest, first_line, import_afresh, import_file, source_files

Description = str | Path | Mapping[str, Any]

IN_FILE = re.compile(r"(?P<file>.+\.py)(:(?P<callable>[\w.]*))?")


def names_code(description: Description) -> bool:
    """Whether this is for `open_backbone`, rather than the name or the path of a checkpoint. Nothing is run."""
    return isinstance(description, Mapping) or bool(IN_FILE.fullmatch(str(description)))


@dataclass(frozen=True, eq=False)
class OwnBackbone:
    """A network that has been built, with what tells it from others.

    Attributes:
        name: for tables. It holds no folder.
        identity: a hash of its code, its arguments and the weights that it ended up with, wherever they came from.
        files: the code and the weights that were read for it.
    """

    name: str
    identity: str
    files: tuple[Path, ...]
    model: nn.Module

    def load(self, *, device: str | torch.device = "cpu", precision: str = "auto", engine: str = "fast") -> nn.Module:
        """A frozen copy, as `bench.load_model` gives one of a checkpoint."""
        model: Any = copy.deepcopy(self.model)
        model.default_engine = validated(EngineChoice, {"name": engine, "precision": precision}, "load_backbone")
        return model.to(choose_device(device)).eval().requires_grad_(False)


class _Code:
    """Imports the targets of one description, and collects what identifies them."""

    def __init__(self) -> None:
        self.files: set[Path] = set()
        self.targets: list[str] = []  # without their folders, and with the version of an installed package
        self._modules: dict[Path, str] = {}

    def importable(self, value: Any) -> Any:
        """``value`` with each ``_target_`` in it as a dotted name that Hydra can import."""
        if isinstance(value, Mapping):
            keys = sorted(value, key=str)
            return {key: self._dotted(value[key]) if key == "_target_" else self.importable(value[key]) for key in keys}
        return [self.importable(item) for item in value] if isinstance(value, list | tuple) else value

    def _dotted(self, target: object) -> str:
        if match := IN_FILE.fullmatch(str(target)):
            return self._from_file(Path(match["file"]).expanduser(), match["callable"])
        files = import_afresh(str(target))
        self.files.update(files.values())
        hydra.utils.get_object(str(target))
        package = sys.modules[str(target).partition(".")[0]]
        # Code that was typed at a prompt cannot be told from other code, so it never meets a stored result.
        version = uuid.uuid4().hex if package.__name__ == "__main__" else getattr(package, "__version__", "")
        self.targets.append(f"{target} {version}")
        return str(target)

    def _from_file(self, path: Path, name: str | None) -> str:
        if not path.is_file():
            raise UsageError(f"the backbone's file {path} does not exist")
        if not name:
            raise UsageError(f"say what in {path} builds the network, as in {path}:build")
        if path not in self._modules:
            self._modules[path] = import_file(path).__name__
        module = self._modules[path]
        if not hasattr(sys.modules[module], name.partition(".")[0]):
            raise UsageError(f"{path} defines no {name}")
        self.files.update(source_files(module, path).values())
        self.targets.append(f"{code_digest(path)} {name}")
        return f"{module}.{name}"


def _arguments(value: Any) -> Any:
    """A description without its targets."""
    if isinstance(value, Mapping):
        return {str(key): _arguments(item) for key, item in value.items() if key != "_target_"}
    return [_arguments(item) for item in value] if isinstance(value, list | tuple) else repr(value)


def _load_weights(model: nn.Module, path: Path) -> None:
    """A state dict, alone or under the key ``state_dict`` as deepinv and Lightning save it."""
    if not path.is_file():
        raise UsageError(f"the backbone's weights {path} do not exist")
    try:
        state = read_weights(path)
        state = dict(state.get("state_dict", state))
    except (*UNREADABLE, SafetensorError) as error:
        raise UsageError(f"{path} is not a plain state dict; save the network's state_dict() alone") from error
    try:
        model.load_state_dict(state)
    except RuntimeError as error:
        fault = str(error).splitlines()[1].strip()
        raise UsageError(f"{path} does not fit {type(model).__name__}: {fault:.200}") from None


def _name(target: str) -> str:
    if match := IN_FILE.fullmatch(target):
        stem = Path(match["file"]).stem
        return stem if match["callable"] == "build" else f"{stem}.{match['callable']}"
    return target.rpartition(".")[2]


def open_backbone(description: Description) -> OwnBackbone:
    """Build the network that a description `names_code` for. Paths are relative to the current folder.

    A mapping holds ``_target_`` (a dotted name, or ``file.py:name``) and its arguments, which may be such mappings too.
    ``weights`` is the file of a state dict, and ``label`` replaces the name. Initial weights are seeded.
    """
    values = dict(description) if isinstance(description, Mapping) else {"_target_": str(description)}
    if "_target_" not in values:
        raise UsageError(f"a backbone given as a mapping needs _target_, and this has only: {', '.join(values)}")
    target, weights, label = str(values["_target_"]), values.pop("weights", None), values.pop("label", None)
    code = _Code()
    try:
        with torch.random.fork_rng(devices=[]):
            importable = code.importable(values)
            torch.default_generator.manual_seed(0)
            model = hydra.utils.instantiate(importable, _convert_="all")
    except UsageError:
        raise
    except Exception as error:  # the user's code may raise anything, and Hydra wraps it
        raise UsageError(f"the backbone {target} cannot be built: {first_line(error.__cause__ or error)}") from error
    if not isinstance(model, nn.Module):
        raise UsageError(f"the backbone {target} gives a {type(model).__name__}, not a torch.nn.Module")
    files = sorted(code.files)
    sources = sorted(map(code_digest, files))
    if weights is not None:
        files.append(Path(weights).expanduser())
        _load_weights(model, files[-1])
    identity = digest(code.targets, sources, _arguments(values), weights_digest(model))
    return OwnBackbone(str(label or _name(target)), identity, tuple(files), model)


def load_backbone(
    description: Description, *, device: str | torch.device = "cpu", precision: str = "auto", engine: str = "fast"
) -> nn.Module:
    """Load any backbone, frozen. Unlike `bench.load_model`, it runs the code that ``description`` names.

    ``description`` is a name or a checkpoint, ``"file.py:function"``, or a mapping with a Hydra ``_target_``, as in
    docs/own-models.md. The other arguments are those of `bench.load_model`.
    """
    if names_code(description):
        return open_backbone(description).load(device=device, precision=precision, engine=engine)
    return load_model(str(description), device=device, precision=precision, engine=engine)
