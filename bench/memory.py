"""Working in smaller pieces when memory runs out."""

import gc
from collections.abc import Callable

import torch


def halving[T](attempt: Callable[[int], T], size: int) -> tuple[T, int]:
    """``attempt(size)``, with half the size each time that memory runs out; and the size that fitted."""
    while True:
        try:
            return attempt(size), size
        except torch.OutOfMemoryError:
            if size == 1:
                raise
        size //= 2
        gc.collect()  # the failed attempt's activations may hang in cycles of references
