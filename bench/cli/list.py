import shutil
import sys
from argparse import Namespace

from tabulate import tabulate

from bench.data.cards import card_names, named_card
from bench.locations import SUITES
from bench.models.checkpoint import read_record
from bench.models.zoo import RELEASED, model_path, shipped_models
from bench.registry import method_summaries
from bench.yaml_files import read_yaml

NARROWEST = 20  # columns for a description


def _models() -> dict[str, str]:
    shipped = {name: read_record(model_path(name)).summary() for name in shipped_models()}
    return shipped | {RELEASED: "the checkpoint that AdaptNet's authors released; downloaded on first use"}


def main(arguments: Namespace) -> int:
    lines = {
        "methods": method_summaries,
        "suites": lambda: {path.stem: read_yaml(path)["title"] for path in sorted(SUITES.glob("*.yaml"))},
        "datasets": lambda: {name: named_card(name).title for name in card_names()},
        "models": _models,
    }[arguments.what]()
    room = max(NARROWEST, shutil.get_terminal_size().columns - max(map(len, lines)) - 2)
    widths = [None, room] if sys.stdout.isatty() else None  # in a pipe, each entry keeps to one line
    print(tabulate(lines.items(), tablefmt="plain", maxcolwidths=widths))
    return 0
