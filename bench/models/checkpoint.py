"""The checkpoint format: fp16 safetensors, with a JSON record of what the network is and how it was trained.

Reading a record needs no torch.
"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError, safe_open

from bench.atomic import replacing
from bench.errors import Settings, UsageError, validated
from bench.training.recipe import Recipe

if TYPE_CHECKING:
    from torch import nn

FORMAT = 2


class Record(Settings):
    """``recipe`` is what was run, to its last step; it is missing for weights that were trained elsewhere.

    ``inputs`` is a hash of the recipe with the content of its data, masks and start. ``seen`` holds fingerprints of the
    images that these weights, and those that they started from, were trained on. Format 1 has neither.
    """

    format: int = FORMAT
    architecture: str = "unrolled"
    shape: dict[str, Any] = {}
    recipe: Recipe | None = None
    images: int | None = None
    seconds: float | None = None
    hardware: str = ""
    inputs: str | None = None
    seen: list[str] | None = None

    def summary(self) -> str:
        return self.recipe.summary(self.images) if self.recipe else "trained elsewhere; no recipe recorded"


def read_record(path: Path) -> Record:
    """The record of a checkpoint; an empty one for a bare state dict."""
    if path.suffix.lower() != ".safetensors":
        return Record()
    try:
        with safe_open(path, "numpy") as file:
            values = json.loads((file.metadata() or {}).get("bench", "{}"))
    except (OSError, SafetensorError) as error:
        raise UsageError(f"{path} is not a readable checkpoint: {error}") from None
    if values.get("format", FORMAT) > FORMAT:
        raise UsageError(f"{path} has checkpoint format {values['format']}; upgrade tta-recon-bench to read it")
    return validated(Record, values, str(path))


def write_checkpoint(path: Path, model: "nn.Module", record: Record) -> None:
    from safetensors.torch import save

    tensors = {name: value.detach().cpu().half().contiguous() for name, value in model.state_dict().items()}
    with replacing(path) as temporary:
        temporary.write_bytes(save(tensors, {"bench": record.model_dump_json()}))
