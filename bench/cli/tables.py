from argparse import Namespace

from bench.reporting.rows import RunFolder
from bench.reporting.terminal import print_tables
from bench.reporting.write import write_tables

LAYOUT_OPTIONS = ("ties", "metrics", "convention", "sd", "tests", "against")


def main(arguments: Namespace) -> int:
    given = {name: value for name in LAYOUT_OPTIONS if (value := getattr(arguments, name))}
    print_tables(write_tables(RunFolder(arguments.folder), arguments.published, **given))
    return 0
