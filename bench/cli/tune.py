from argparse import Namespace

import bench
from bench.cli.run import flags_and_keys


def main(arguments: Namespace) -> int:
    bench.tune(**flags_and_keys(arguments, "suite", "scale", "out", "time_limit", "trials"))
    return 0
