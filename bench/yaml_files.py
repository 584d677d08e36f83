"""Reading the YAML that users edit."""

from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from bench.errors import UsageError


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a file. Duplicate keys are refused, ``1e4`` is a number, and ``${...}`` stays text."""
    try:
        with path.open("rb") as file:
            content = OmegaConf.to_container(OmegaConf.load(file))
    except (OSError, yaml.YAMLError, OmegaConfBaseException) as error:
        raise UsageError(f"{path}: {error}") from None
    if not isinstance(content, dict):
        raise UsageError(f"{path}: expected lines of 'key: value'")
    return {str(key): value for key, value in content.items()}


def parse_overrides(arguments: list[str]) -> dict[str, Any]:
    """The nested mapping that ``key=value`` arguments stand for. Values are YAML, and dots nest."""
    for argument in arguments:
        if "=" not in argument or argument.startswith(("-", "=")):
            raise UsageError(f"cannot read {argument!r}: expected key=value, or a flag that --help lists")
    try:
        return OmegaConf.to_container(OmegaConf.from_dotlist(arguments))  # type: ignore[return-value]
    except (yaml.YAMLError, OmegaConfBaseException) as error:
        raise UsageError(f"cannot read {' '.join(arguments)!r}: {error}") from None
