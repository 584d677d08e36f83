"""The error for a user's mistake."""

from collections.abc import Iterable


class UsageError(ValueError):
    """Bad input. The command line prints its message on one line and exits with status 2."""


def unknown(kind: str, name: object, choices: Iterable[object]) -> UsageError:
    """The error for a name that is none of ``choices``."""
    return UsageError(f"unknown {kind} {name!r}; choose from: {', '.join(map(str, choices)) or '(none)'}")
