"""What a fit has learned, and its file: safetensors with a JSON record, so that reading one runs no code."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from bench.atomic import replacing
from bench.errors import UsageError
from bench.settings import Settings

FORMAT = 1
KEY = "bench_state"


class _Record(Settings):
    format: int = FORMAT
    method: str
    options: dict[str, Any]
    backbone: str
    adapted: int
    notes: dict[str, Any]


@dataclass(frozen=True, eq=False)
class State:
    """What `FittedMethod.fit` returns and `FittedMethod.apply` takes. It holds no image and no measurement.

    Attributes:
        parameters: the moving ones, by name, on the CPU.
        method: the method's name. With ``options``, `bench.get_method` gives the method again.
        backbone: a hash of the weights that the fit started from.
        adapted: how many values the fit moved.
        notes: what the fit reported, such as the step at which it stopped.
    """

    parameters: Mapping[str, Tensor]
    method: str
    options: Mapping[str, Any]
    backbone: str
    adapted: int
    notes: Mapping[str, Any]

    def save(self, path: str | Path) -> None:
        """Write it in full precision. A file that is not a state is never overwritten."""
        path = Path(path).expanduser()
        if path.exists():
            try:
                State.load(path)
            except UsageError:
                raise UsageError(f"{path} exists and is not a fitted state; save under another name") from None
        record = _Record(**{name: value for name, value in vars(self).items() if name != "parameters"})
        with replacing(path) as temporary:
            temporary.write_bytes(save(dict(self.parameters), {KEY: record.model_dump_json()}))

    @classmethod
    def load(cls, path: str | Path) -> "State":
        """Read a file that `save` wrote. No code is run."""
        try:
            with safe_open(Path(path).expanduser(), "pt") as file:
                record = _Record.model_validate_json((file.metadata() or {})[KEY])
                parameters = {name: file.get_tensor(name).clone() for name in file.offset_keys()}
        except FileNotFoundError:
            raise UsageError(f"the fitted state {path} does not exist") from None
        except (OSError, SafetensorError, KeyError, ValueError):
            raise UsageError(f"{path} is not a fitted state, as State.save writes one") from None
        if record.format > FORMAT:
            raise UsageError(f"{path} has state format {record.format}; upgrade tta-recon-bench to read it")
        return cls(parameters, **record.model_dump(exclude={"format"}))
