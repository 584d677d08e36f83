"""The file that says which runs the reference results hold, and which tunings they need."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from bench.errors import Settings, validated
from bench.yaml_files import read_yaml

FILE = "plan.yaml"
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]


class Plan(Settings):
    """``runs`` gives each folder's suite, the most important first. ``tunings`` holds arguments of `bench.tune`."""

    runs: dict[Name, str]
    tunings: dict[Name, dict[str, Any]] = {}


def read_plan(folder: Path) -> Plan:
    return validated(Plan, read_yaml(folder / FILE), str(folder / FILE))


def suite_in(folder: Path, suite: str) -> str | Path:
    """A built-in suite's name as it is, and a suite's file as a path."""
    return folder / suite if suite.endswith(".yaml") else suite
