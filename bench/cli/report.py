import textwrap
from argparse import Namespace

from bench.reporting.comparisons import UNMEASURED
from bench.reporting.page import write_report

WIDTH, INDENT = 120, "    "


def main(arguments: Namespace) -> int:
    for line in write_report(arguments.folder, arguments.claims).means.itertuples():
        if line.single == line.redrawn == UNMEASURED:
            continue
        single, redrawn = line.findings["single"], line.findings["redrawn"]
        print(f"{line.text}: {single.headline}")
        paragraphs = [single.details]
        if redrawn.verdict != UNMEASURED:
            paragraphs.append(f"With redrawn measurements: {redrawn.headline}. {redrawn.details}")
        for paragraph in filter(None, paragraphs):
            print(textwrap.fill(paragraph, WIDTH, initial_indent=INDENT, subsequent_indent=INDENT))
    print(f"wrote {arguments.folder / 'report.html'}")
    return 0
