from argparse import Namespace

from bench.reporting.rows import RunFolder
from bench.reporting.write import write_tables


def main(arguments: Namespace) -> int:
    print(write_tables(RunFolder(arguments.folder), arguments.published, arguments.ties))
    return 0
