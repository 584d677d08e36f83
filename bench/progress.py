"""Progress and time left on standard error: a bar on a terminal, and a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

LOG_EVERY_SECONDS = 10


@contextmanager
def progress(total: float, quiet: bool = False) -> Iterator[Callable[[float, str], None]]:
    """Yields ``advance(amount, text)``."""
    console = Console(stderr=True, quiet=quiet)
    bar = Progress(BarColumn(), TextColumn("{task.description}", markup=False), console=console, transient=True)
    task, done = bar.add_task("", total=total), 0.0
    began = logged = time.monotonic()

    def advance(amount: float, text: str) -> None:
        nonlocal done, logged
        done, now = done + amount, time.monotonic()
        left = timedelta(seconds=round((now - began) * max(total - done, 0) / done)) if done else "?"
        line = f"{done / total:4.0%}, {left} left: {text}"
        bar.update(task, completed=done, description=line)
        if not console.is_terminal and now - logged > LOG_EVERY_SECONDS:
            console.out(line, highlight=False)
            logged = now

    with bar if console.is_terminal else nullcontext():
        yield advance
