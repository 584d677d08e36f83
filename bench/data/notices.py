"""Telling the user what a reader passed over."""

import sys
from collections import Counter
from pathlib import Path

_printed: set[str] = set()  # one command opens a data set many times


def counted(passed_over: Counter[str]) -> str:
    """Each reason with its count, such as ``files in an unknown format: 2``."""
    return "; ".join(f"{reason}: {count}" for reason, count in sorted(passed_over.items()) if count)


def announce(where: Path, passed_over: Counter[str]) -> None:
    """Print the counts on standard error, unless there are none or they have been printed."""
    line = f"passed over in {where.absolute()}: {counted(passed_over)}"
    if passed_over.total() and line not in _printed:
        _printed.add(line)
        print(line, file=sys.stderr, flush=True)


def forget_notices() -> None:
    """Begin a new command, which prints its counts anew."""
    _printed.clear()
