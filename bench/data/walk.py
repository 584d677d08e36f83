"""Finding the files below a user's folder that could be scans. What a run wrote is never among them."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from bench.data.formats import reader_for
from bench.errors import UsageError

RUN_MARKS = ("run.json", ".bench.lock")
RUN_FOLDERS = ("images", "figures", "tables", "store")
STORED_RESULT = re.compile(r"[0-9a-f]{2}/[0-9a-f]{64}\.npz")


def _is_run(folder: Path) -> bool:
    return any((folder / mark).exists() for mark in RUN_MARKS)


def _is_run_output(path: Path) -> bool:
    """Whether ``path`` is one of the folders that a run writes into its own."""
    return path.name in RUN_FOLDERS and _is_run(path.parent)


def _reason_to_pass_over(path: Path, above: list[Path]) -> str | None:
    """Why ``path`` is not read, if it is not. ``above`` holds the real folders that led to it."""
    if path.name.startswith((".", "__MACOSX")):
        return "hidden files and folders"
    if not path.exists():
        return "broken links"
    if path.is_dir():
        real = path.resolve()
        if any(folder.is_relative_to(real) for folder in above):
            return "links that lead back up"
        return "folders that a run wrote" if _is_run(real) or _is_run_output(real) else None
    if STORED_RESULT.fullmatch(f"{path.parent.name}/{path.name}"):
        return "results that a run stored"
    return None if path.is_file() and reader_for(path) else "files in an unknown format"


def _walk(folder: Path, above: list[Path], passed_over: Counter[str]) -> Iterator[Path]:
    above = [*above, folder.resolve()]
    for path in sorted(folder.iterdir()):
        if path.suffix == ".hdr" and path.with_suffix(".cfl").exists():  # is read with its .cfl
            continue
        if reason := _reason_to_pass_over(path, above):
            passed_over[reason] += 1
        elif path.is_dir():
            yield from _walk(path, above, passed_over)
        else:
            yield path


def readable_files(root: Path, passed_over: Counter[str]) -> Iterator[Path]:
    """The files in a known format at or below ``root``, through links, in order of name. The rest are counted."""
    real = root.resolve()
    try:
        if root.is_file():
            yield from [root] if reader_for(root) else []
        elif any(_is_run_output(folder) for folder in (real, *real.parents)):
            passed_over["folders that a run wrote"] += 1
        else:
            yield from _walk(root, [], passed_over)
    except OSError as error:
        raise UsageError(f"{error.filename}: cannot be read: {error.strerror}") from error
