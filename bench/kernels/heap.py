"""Keeping freed memory between steps on a CPU."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
MIB = 2**20


@contextmanager
def retained_heap() -> Iterator[None]:
    """Stop glibc from returning each step's activations to the system, only to fault them in again a step later.

    Afterwards the memory is returned, and the thresholds rest at the upper ends of the range that glibc itself uses.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_THRESHOLD, 32 * MIB)
    libc.mallopt(M_TRIM_THRESHOLD, 2047 * MIB)
    try:
        yield
    finally:
        libc.mallopt(M_TRIM_THRESHOLD, 64 * MIB)
        libc.malloc_trim(0)
