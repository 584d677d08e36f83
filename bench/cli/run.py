from argparse import Namespace
from typing import Any

import bench
from bench.errors import UsageError
from bench.yaml_files import parse_overrides


def flags_and_keys(arguments: Namespace, *flags: str) -> dict[str, Any]:
    overrides = parse_overrides(arguments.keys)
    for name in overrides.keys() & flags:
        raise UsageError(f"{name} is a flag, not a key: write --{name.replace('_', '-')}")
    return {name: getattr(arguments, name) for name in flags} | overrides


def main(arguments: Namespace) -> int:
    rows = bench.run(**flags_and_keys(arguments, "suite", "scale", "out", "time_limit", "dry_run"))
    return int(not arguments.dry_run and (rows.status == "failed").any())
