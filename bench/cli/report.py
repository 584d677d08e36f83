import shutil
from argparse import Namespace

from bench.reporting.comparisons import UNMEASURED
from bench.reporting.page import write_report
from bench.reporting.terminal import wrapped

INDENT = "    "


def main(arguments: Namespace) -> int:
    width = shutil.get_terminal_size().columns
    for line in write_report(arguments.folder, arguments.claims).means.itertuples():
        if line.single == line.redrawn == UNMEASURED:
            continue
        single, redrawn = line.findings["single"], line.findings["redrawn"]
        print(*wrapped(f"{line.text}: {single.headline}", width), sep="\n")
        paragraphs = [single.details]
        if redrawn.verdict != UNMEASURED:
            paragraphs.append(f"With redrawn measurements: {redrawn.headline}. {redrawn.details}")
        for paragraph in filter(None, paragraphs):
            print(*wrapped(paragraph, width, INDENT), sep="\n")
    print(f"wrote {arguments.folder / 'report.html'}")
    return 0
