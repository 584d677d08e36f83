from argparse import Namespace

import bench
from bench.errors import UsageError
from bench.yaml_files import parse_overrides


def main(arguments: Namespace) -> int:
    flags = {name: getattr(arguments, name) for name in ("suite", "scale", "out", "time_limit", "dry_run")}
    overrides = parse_overrides(arguments.keys)
    for name in flags.keys() & overrides.keys():
        raise UsageError(f"{name} is a flag, not a key: write --{name.replace('_', '-')}")
    rows = bench.run(**flags, **overrides)
    return int(not arguments.dry_run and (rows.status == "failed").any())
