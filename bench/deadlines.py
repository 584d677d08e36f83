"""Time limits."""

import math
import time

from bench.errors import UsageError


def deadline_after(minutes: float | None) -> float:
    """The value of ``time.monotonic()`` at which a time limit ends."""
    if minutes is not None and not minutes > 0:
        raise UsageError(f"time limit {minutes}: pass a positive number of minutes")
    return time.monotonic() + 60 * (minutes or math.inf)
