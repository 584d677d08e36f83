"""The one rule for output: a command replaces or removes a file only if the product wrote what is in it.

Each folder's hidden ``.generated`` lists what was written there: a line holds a name, a tab and the content's SHA-256.
A name alone, as release 0.2.0 wrote it, stands for any content. A run's rows are the product's if its ``run.json`` is.

For one output file, call `check` before the work and write it through `writing`.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from bench import atomic
from bench.errors import UsageError
from bench.hashing import file_digest

LEDGER = ".generated"
ANY_CONTENT = ""
HEAD_BYTES = 4096


def _ledger(folder: Path) -> dict[str, set[str]]:
    """The contents that each name in ``folder`` was written with."""
    entries: dict[str, set[str]] = defaultdict(set)
    if (folder / LEDGER).is_file():
        for line in (folder / LEDGER).read_bytes().splitlines():
            name, _, content = os.fsdecode(line).partition("\t")
            entries[Path(name).name].add(content)
    return dict(entries)


def _line(name: str, content: str) -> bytes:
    return os.fsencode(f"{name}\t{content}".removesuffix("\t") + "\n")


def _note(path: Path, content: str) -> None:
    """Lines are appended, so that commands which write into one folder at once lose none."""
    if content not in _ledger(path.parent).get(path.name, ()):
        with (path.parent / LEDGER).open("ab") as ledger:
            ledger.write(_line(path.name, content))


def _matches(path: Path, contents: Collection[str]) -> bool:
    return path.is_file() and (ANY_CONTENT in contents or file_digest(path) in contents)


def _bears(path: Path, mark: bytes | None) -> bool:
    if mark is None or not path.is_file():
        return False
    with path.open("rb") as file:
        return mark in file.read(HEAD_BYTES)


def listed(folder: Path) -> set[Path]:
    """The files that were written into ``folder``, whether or not they are still there."""
    return {folder / name for name in _ledger(folder)}


def check_writable(folder: Path) -> None:
    """Refuse a folder that cannot be written to or made."""
    nearest = next(path for path in (folder.resolve(), *folder.resolve().parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise UsageError(f"cannot write to {folder}: {nearest} is not a writable folder")


def check(path: Path, mark: bytes | None = None) -> None:
    """Refuse a ``path`` that cannot be written, or that holds something which the product did not write.

    Release 0.2.0 did not list every file. An unlisted one is the product's if ``mark`` stands near its start.
    """
    check_writable(path.parent)
    if not os.path.lexists(path):
        return
    contents = _ledger(path.parent).get(path.name)
    if contents is None and not _bears(path, mark):
        raise UsageError(f"{path} exists, and bench did not write it; move it away, or write somewhere else")
    if contents is not None and not _matches(path, contents):
        raise UsageError(f"{path} was changed after bench wrote it; move it away, or write somewhere else")


@contextmanager
def writing(path: Path, mark: bytes | None = None) -> Iterator[Path]:
    """Yield a temporary path with the same ending, which replaces ``path`` if `check` allows that."""
    check(path, mark)
    with atomic.replacing(path) as temporary:
        yield temporary
        _note(path, file_digest(temporary))  # before the file is in place, so that no kill leaves it unlisted


def write_text(path: Path, text: str, mark: bytes | None = None) -> None:
    """Write UTF-8 through `writing`."""
    with writing(path, mark) as temporary:
        temporary.write_bytes(text.encode())


def append_text(path: Path, text: str) -> None:
    """Add UTF-8 to the end of anybody's file, which loses nothing. The file stays whose it was."""
    was_ours = _matches(path, _ledger(path.parent).get(path.name, ()))
    with path.open("ab") as file:
        file.write(text.encode())
    if was_ours:
        _note(path, file_digest(path))


def claim(path: Path) -> None:
    """Make ``path`` the product's, whatever it comes to hold. The caller has checked that it is nobody else's."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _note(path, ANY_CONTENT)


def keep_only(folder: Path, names: Collection[str]) -> None:
    """List ``names`` as just written into ``folder``, and remove the product's other files there, unless edited."""
    for name, contents in _ledger(folder).items():
        if name not in names and _matches(folder / name, contents):
            (folder / name).unlink(missing_ok=True)
    with atomic.replacing(folder / LEDGER) as temporary:
        temporary.write_bytes(b"".join(_line(name, file_digest(folder / name)) for name in sorted(names)))
