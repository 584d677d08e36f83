"""The file that `bench tune` writes, and the shipped one that gives methods their defaults."""

import functools
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import yaml

from bench import ownership
from bench.errors import Settings, UsageError, validated
from bench.locations import bundled
from bench.yaml_files import read_yaml

MARK = b"\n  search_space:"  # what tells a file of release 0.2.0 from one that was written by hand


class Choice(Settings):
    """One method's entry. A trial holds its options and its mean ``psnr``, which is null if it failed.

    ``steps`` is how many steps a trial took.
    """

    chosen: dict[str, Any]
    tuned_on: str = ""
    steps: int | None = None
    search_space: dict[str, list[Any]] = {}
    trials: list[dict[str, Any]] = []

    def rate(self, steps: int, settling_steps: int) -> float:
        """The chosen ``lr``, lowered for a run that is shorter than the trials and too short for it to settle.

        An entry without trials was written by hand, and is used as it is.
        """
        enough = min(settling_steps, self.steps or settling_steps)
        return self.chosen["lr"] * steps / enough if self.trials and steps < enough else self.chosen["lr"]


def tuned_file(name: str) -> Path:
    """A bare word names one of the shipped tunings in ``results/tuned``, unless a file here has that name."""
    if name.isidentifier() and not Path(name).is_file():
        return bundled("results") / "tuned" / f"{name}.yaml"
    return Path(name)


def read_choices(path: Path) -> dict[str, Choice]:
    entries = read_yaml(path)
    if not entries or not all(isinstance(entry, dict) for entry in entries.values()):
        raise UsageError(f"{path}: expected each method's name, and under it 'chosen: {{option: value}}'")
    return {name: validated(Choice, entry, f"{path}, {name}") for name, entry in entries.items()}


def _as_yaml(choices: Mapping[str, Choice]) -> str:
    content = {name: choice.model_dump(exclude_unset=True) for name, choice in choices.items()}
    return yaml.safe_dump(content, sort_keys=False, default_flow_style=None, width=120, allow_unicode=True)


def _can_append(path: Path, names: Collection[str]) -> bool:
    """Whether the file lacks these methods, and stays valid YAML with more lines at its end."""
    if not path.is_file() or read_choices(path).keys() & names:
        return False
    try:
        return "appended" in yaml.safe_load(path.read_bytes() + b"\nappended: true")
    except yaml.YAMLError:
        return False


def check_choices(path: Path, names: Collection[str]) -> None:
    """Refuse a file that `write_choices` could not give these methods' entries without losing what a user wrote."""
    if not _can_append(path, names):
        ownership.check(path, MARK)


def write_choices(path: Path, choices: Mapping[str, Choice]) -> None:
    """Entries of other methods that the file already holds are kept. New ones are appended, whoever wrote the file."""
    if _can_append(path, choices):
        ownership.append_text(path, "\n" + _as_yaml(choices))
    else:
        earlier = read_choices(path) if path.exists() else {}
        ownership.write_text(path, _as_yaml(earlier | dict(choices)), MARK)


@functools.cache
def shipped_choices() -> dict[str, Choice]:
    return read_choices(bundled("results") / "tuned.yaml")
