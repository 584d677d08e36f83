from argparse import Namespace
from typing import Annotated, Literal

from pydantic import BeforeValidator

from bench.errors import Settings, validated
from bench.locations import bundled
from bench.progress import deadline_after
from bench.reference.reproduce import Reproduction
from bench.runner.config import listed
from bench.yaml_files import parse_overrides


class Keys(Settings):
    """None of these changes what a row measures."""

    only: Annotated[list[str], BeforeValidator(listed)] = []
    device: str = "auto"
    precision: Literal["auto", "fp32", "bf16"] = "auto"


def main(arguments: Namespace) -> int:
    keys = validated(Keys, parse_overrides(arguments.keys), "reproduce")
    folder = arguments.out or bundled("results") / "reference"
    # One process to a run: other workers would plan the whole suite, and not know which rows are committed.
    shared = keys.model_dump(exclude={"only"}) | {"workers": 1}
    reproduction = Reproduction(folder, deadline_after(arguments.time_limit), shared)
    reproduction.fill(keys.only, arguments.dry_run)
    return int(reproduction.failed)
