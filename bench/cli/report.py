from argparse import Namespace

from bench.reporting.page import write_report
from bench.reporting.verdicts import UNMEASURED


def main(arguments: Namespace) -> int:
    verdicts = write_report(arguments.folder, arguments.claims).means
    for line in verdicts[(verdicts.single != UNMEASURED) | (verdicts.redrawn != UNMEASURED)].itertuples():
        print(f"{line.text}: {line.single}" + f"; redrawn: {line.redrawn}" * (line.redrawn != UNMEASURED))
    print(f"wrote {arguments.folder / 'report.html'}")
    return 0
