"""Progress and time left on standard error: a bar on a terminal, and a line now and then in a log."""

import functools
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Column

FIRST_PAUSE, LONGEST_PAUSE = 15, 300  # seconds between the lines of a log; each pause is twice the last
BAR_WIDTH = 10

Show = Callable[[float, str], None]


@contextmanager
def _bar(console: Console, total: float) -> Iterator[Show]:
    text = TextColumn("{task.description}", markup=False, table_column=Column(ratio=1, no_wrap=True))
    with Progress(BarColumn(BAR_WIDTH), text, console=console, transient=True, expand=True) as bar:
        task = bar.add_task("", total=total)
        yield lambda done, line: bar.update(task, completed=done, description=line)


@contextmanager
def _log(console: Console) -> Iterator[Show]:
    """A clock writes the lines. If updates did, each would name what follows a long job, and never that job."""
    latest, finished = "", threading.Event()

    def show(done: float, line: str) -> None:
        nonlocal latest
        latest = line

    def write_lines() -> None:
        pause = FIRST_PAUSE
        while not finished.wait(pause):
            if latest:
                console.out(latest, highlight=False)
            pause = min(2 * pause, LONGEST_PAUSE)

    clock = threading.Thread(target=write_lines, daemon=True)
    clock.start()
    try:
        yield show
    finally:
        finished.set()
        clock.join()


@contextmanager
def progress(total: float, quiet: bool = False) -> Iterator[Show]:
    """Yields ``update(done, text)``, where ``text`` names the work at hand.

    The pace is measured from the first call, so work may resume midway.
    """
    console = Console(stderr=True, quiet=quiet)
    first: tuple[float, float] | None = None

    def update(done: float, text: str) -> None:
        nonlocal first
        first = first or (time.monotonic(), done)
        started, done_at_start = first
        state = f"{done / total:4.0%}"
        if done > done_at_start:
            pace = (time.monotonic() - started) / (done - done_at_start)
            state += f", {timedelta(seconds=round(pace * (total - done)))} left"
        show(done, f"{state}: {text}")

    with _bar(console, total) if console.is_terminal else _log(console) as show:
        yield update


def printer(quiet: bool) -> Callable[[str], None]:
    """A function that prints a line at once, unless ``quiet``."""
    return (lambda line: None) if quiet else functools.partial(print, flush=True)
