"""Several slices at once on a CPU, which is faster than one slice at a time on all of its threads."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import torch

MOST_WORKERS = 4  # each holds a slice and its activations

MapCalls = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


@contextmanager
def sharing_threads(slices: int) -> Iterator[MapCalls]:
    """Yield a ``map`` whose calls share torch's threads among at most this many ``slices`` at once."""
    threads = torch.get_num_threads()
    workers = min(threads, slices, MOST_WORKERS)
    if workers < 2:
        yield map
        return
    pool = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(threads // workers,))
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
