"""Noting which files a plugin reads by itself, so that its stored results do not outlive an edit of them."""

import functools
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from bench.hashing import file_digest
from bench.sources import is_installed

CODE_SUFFIXES = (".py", ".pyc")  # code is told by `bench.sources.code_digest`
SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/")

Reads = dict[str, str]  # the hash of each file, by its path as it was opened


@functools.cache
def _listeners() -> list[set[str]]:
    """Each set in this list gets the paths that Python opens for reading. An audit hook cannot be removed again."""
    listeners: list[set[str]] = []

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and listeners:
            path, _, flags = arguments
            if not isinstance(path, int) and not flags & (os.O_WRONLY | os.O_CREAT):
                for opened in listeners:
                    opened.add(os.fsdecode(path))

    sys.addaudithook(hook)
    return listeners


@functools.cache
def _digest_of_version(path: Path, *version: int) -> str:
    return file_digest(path)


def _digest(name: str) -> str | None:
    """None if there is no such file to read. A large file is hashed once, and not for each row."""
    path = Path(name).absolute()
    with suppress(OSError):
        if path.is_file():
            status = path.stat()
            return _digest_of_version(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return None


def _is_users_data(name: str) -> bool:
    return not (name.endswith(CODE_SUFFIXES) or name.startswith(SYSTEM_FOLDERS) or is_installed(Path(name).absolute()))


@contextmanager
def noting_reads(reads: Reads) -> Iterator[None]:
    """Add to ``reads`` the files that are read meanwhile. What a compiled library opens by itself is not seen."""
    opened: set[str] = set()
    _listeners().append(opened)
    try:
        yield
    finally:
        _listeners().pop()
    for name in filter(_is_users_data, opened):
        if content := _digest(name):
            reads[name] = content


def any_edited(reads: Mapping[str, str]) -> bool:
    """A file that is gone does not count, since the result could not be computed again."""
    return any(_digest(name) not in (None, content) for name, content in reads.items())
