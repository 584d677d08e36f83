"""Reading the YAML that users edit, in files and in ``key=value`` arguments."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from bench.errors import UsageError
from bench.limits import MOST_YAML_BYTES, MOST_YAML_LEVELS
from bench.yaml_loader import Loader

# These keys hold names and paths, so a folder called 007, 1.10 or no keeps its spelling.
SUITE_NAMES = {"datasets", "masks", "backbones", "denoiser", "weights", "plugins", "tuned", "store", "only", "label"}
RECIPE_NAMES = {"dataset", "start", "backbone"}
CARD_NAMES = {"title", "licence", "credit", "stands_in_for", "folder", "path", "subject", "sha256"}
NAME_KEYS = SUITE_NAMES | RECIPE_NAMES | CARD_NAMES
# Under these keys, a plugin or a library decides what a key means.
OPEN_KEYS = {"method", "options", "chosen", "trials", "search_space", "shape", "slurm", "_target_"}
BACKBONE_NAMES = ("weights", "label")  # beside a _target_, every other key is an argument of the user's own code

QUOTES = "a path that holds a comma, a bracket or ' #' goes in quotes, as in \"datasets=['scans, #2']\""
FAULTS = (yaml.YAMLError, OmegaConfBaseException, ValueError, LookupError)  # the last two from tags such as !!int x
HASH = "\ue000"  # a private character that stands for # while an argument is parsed


def _holds_names(keys: Sequence[str]) -> bool:
    """Whether the value that ``keys`` lead to is a name or a list of names."""
    if not keys or OPEN_KEYS.intersection(keys):
        return False
    return keys[-1] in NAME_KEYS or keys[0] == "splits"


def _text(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise yaml.MarkedYAMLError(problem="a key must be a plain word", problem_mark=node.start_mark)
    return str(node.value).replace(HASH, "#")


def _value(loader: Loader, node: yaml.Node, keys: Sequence[str]) -> Any:
    """The Python value of ``node``, which lies under ``keys``."""
    if isinstance(node, yaml.MappingNode):
        loader.flatten_mapping(node)
        items = {_text(key): item for key, item in node.value}
        inside = [*keys, "_target_"] if "_target_" in items else keys
        return {
            key: _value(loader, item, [*(keys if key in BACKBONE_NAMES else inside), key])
            for key, item in items.items()
        }
    if isinstance(node, yaml.SequenceNode):
        return [_value(loader, item, keys) for item in node.value]
    value = loader.construct_object(node)
    if value is not None and _holds_names(keys):
        value = node.value
    if not isinstance(value, str):
        return value
    if "${" in value:
        OmegaConf.create([value])  # refuses here, with the file's name, what Hydra would fail on
    return _text(node)


def _parse(source: Any, keys: Sequence[str] = ()) -> Any:
    loader = Loader(source)
    node = loader.get_single_node()
    return None if node is None else _value(loader, node, keys)


def _explained(error: Exception) -> str:
    in_brackets = "flow sequence" in str(error)
    return f"{error}; {QUOTES}" if in_brackets else str(error)


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a file. Duplicate keys are refused, ``1e4`` is a number, and ``${...}`` stays text."""
    try:
        if path.stat().st_size > MOST_YAML_BYTES:
            raise ValueError(f"a YAML file holds at most {MOST_YAML_BYTES:,} bytes")
        with path.open("rb") as file:
            content = _parse(file)
    except yaml.scanner.ScannerError as error:
        is_pasted = ":\N{NO-BREAK SPACE}".encode() in path.read_bytes()
        hint = "; a colon is followed by a no-break space, where YAML needs an ordinary one" if is_pasted else ""
        raise UsageError(f"{path}: {error}{hint}") from None
    except (OSError, *FAULTS) as error:
        raise UsageError(f"{path}: {_explained(error)}") from None
    if not isinstance(content, dict | None):
        raise UsageError(f"{path}: expected lines of 'key: value'")
    return content or {}


def _argument_value(key: str, text: str) -> Any:
    """A command line has no comments, and a single name on it needs no quotes."""
    keys = key.replace("[", ".").split(".")
    if len(keys) > MOST_YAML_LEVELS:
        raise ValueError(f"a key has at most {MOST_YAML_LEVELS} levels")
    if _holds_names(keys):
        is_yaml = text.strip() in ("", "null", "~") or text.lstrip().startswith(("[", "{", "'", '"'))
        if not is_yaml:
            return text
        inside = text.strip().removeprefix("[").removesuffix("]")
        if "," in inside and os.path.exists(inside):  # noqa: PTH110 (Path.exists raises on a very long name)
            raise ValueError(f"{inside!r} is one path, and its comma would make it several; {QUOTES}")
    return _parse(text.replace("#", HASH), keys)


def parse_overrides(arguments: list[str]) -> dict[str, Any]:
    """The nested mapping that ``key=value`` arguments stand for. Values are YAML, and dots nest."""
    overrides = OmegaConf.create()
    for argument in arguments:
        if "=" not in argument or argument.startswith(("-", "=")):
            raise UsageError(f"cannot read {argument!r}: expected key=value, or a flag that --help lists")
        key, _, text = argument.partition("=")
        try:
            OmegaConf.update(overrides, key, _argument_value(key, text))
        except FAULTS as error:
            raise UsageError(f"cannot read {argument[:200]!r}: {_explained(error).replace(HASH, '#')}") from None
    return OmegaConf.to_container(overrides)  # type: ignore[return-value]
