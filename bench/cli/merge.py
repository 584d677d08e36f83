from argparse import Namespace

from bench.reporting.figures import write_figures
from bench.reporting.merge import merge
from bench.reporting.rows import RunFolder
from bench.reporting.terminal import print_tables
from bench.reporting.write import write_tables


def main(arguments: Namespace) -> int:
    out = RunFolder(arguments.out)
    rows = merge(arguments.sources, out)
    print_tables(write_tables(out), screenful=True)
    write_figures(out, out.record()["config"]["figures"], {})
    print(f"{(rows.status == 'ok').sum()} of {len(rows)} rows are finished; files: {out.path}")
    return 0
