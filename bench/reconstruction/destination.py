"""The output's place on disk: what may be replaced there, and the slices that an unfinished call left."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench import atomic, ownership
from bench.adaptation.state import State
from bench.errors import UsageError
from bench.hashing import file_digest

ORIGINS = ".reconstructed"  # each line holds the hash of an output, and then those that stand for its input


class Destination:
    """``origin`` holds hashes that stand for the input. An output is from this input if it shares one of them."""

    def __init__(self, out: Path, origin: list[str]) -> None:
        self._origin = origin
        self._finished = out.with_name(f".{out.name}.slices")

    def check(self, path: Path) -> None:
        """Refuse a path that cannot be written, or that holds anything but a reconstruction of this input."""
        ownership.check(path)
        if not os.path.lexists(path):
            return
        content, origins = file_digest(path), path.parent / ORIGINS
        lines = origins.read_text("ascii", "replace").splitlines() if origins.exists() else []
        if not any(line.startswith(content) and set(line.split()) & set(self._origin) for line in lines):
            raise UsageError(f"{path} was not made from this input; move it away, or write somewhere else")

    @contextlib.contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """Yield a temporary path, which replaces ``path`` if `check` still allows that."""
        self.check(path)
        with ownership.writing(path) as temporary:
            yield temporary
            with (path.parent / ORIGINS).open("a", encoding="ascii") as origins:
                print(file_digest(temporary), *self._origin, file=origins)

    def kept(self, key: str) -> np.ndarray | None:
        """The slice that `keep` was given under this key, unless it is missing or damaged."""
        try:
            return np.load(self._finished / f"{key}.npy")
        except (OSError, ValueError, EOFError):
            return None

    def keep(self, key: str, image: np.ndarray) -> None:
        with atomic.replacing(self._finished / f"{key}.npy") as temporary:
            np.save(temporary, image)

    def kept_state(self, key: str) -> State | None:
        """The same for the state that `keep_state` was given."""
        try:
            return State.load(self._finished / f"{key}.state")
        except UsageError:
            return None

    def keep_state(self, key: str, state: State) -> None:
        path = self._finished / f"{key}.state"
        path.unlink(missing_ok=True)
        state.save(path)

    def discard_kept(self) -> None:
        """Remove the single slices and their state, once the output is written."""
        for path in [*self._finished.glob("*.npy"), *self._finished.glob("*.state")]:
            path.unlink()
        with contextlib.suppress(OSError):
            self._finished.rmdir()
