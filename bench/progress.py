"""Progress and time left on standard error: a bar on a terminal, and a line now and then in a log."""

import functools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

LOG_EVERY_SECONDS = 10


@contextmanager
def progress(total: float, quiet: bool = False) -> Iterator[Callable[[float, str], None]]:
    """Yields ``update(done, text)``. The pace is measured from the first call, so work may resume midway."""
    console = Console(stderr=True, quiet=quiet)
    bar = Progress(BarColumn(), TextColumn("{task.description}", markup=False), console=console, transient=True)
    task, logged, first = bar.add_task("", total=total), time.monotonic(), None

    def update(done: float, text: str) -> None:
        nonlocal logged, first
        now = time.monotonic()
        first = first or (now, done)
        left = (
            timedelta(seconds=round((now - first[0]) * (total - done) / (done - first[1]))) if done > first[1] else "?"
        )
        line = f"{done / total:4.0%}, {left} left: {text}"
        bar.update(task, completed=done, description=line)
        if not console.is_terminal and now - logged > LOG_EVERY_SECONDS:
            console.out(line, highlight=False)
            logged = now

    with bar if console.is_terminal else nullcontext():
        yield update


def printer(quiet: bool) -> Callable[[str], None]:
    """A function that prints a line at once, unless ``quiet``."""
    return (lambda line: None) if quiet else functools.partial(print, flush=True)
