"""Finding a card's files: inside a dependency, under ``BENCH_DATA``, in the cache, or by download."""

import importlib.util
import os
from pathlib import Path

from bench.data.cards import Card, File
from bench.errors import UsageError
from bench.hashing import file_digest
from bench.locations import cache


def local_path(card: Card, file: File) -> Path:
    """Where the file is, or where a download would put it."""
    if file.package:
        spec = importlib.util.find_spec(file.package)
        if spec is None or spec.origin is None:
            raise UsageError(f"{file.path} comes with the package {file.package}, which is not installed")
        return Path(spec.origin).parent / file.path
    given = Path(os.environ.get("BENCH_DATA") or cache("data"), card.folder, file.path)
    return given if given.exists() else cache("data") / card.folder / file.path


def state(card: Card, file: File) -> str:
    """``ok``, ``missing`` or ``corrupt``."""
    path = local_path(card, file)
    if not path.is_file():
        return "missing"
    return "ok" if file.sha256 in (None, file_digest(path)) else "corrupt"


def obtain(card: Card, file: File) -> Path:
    """The path of a verified copy. Only the cache is ever written to."""
    path, found = local_path(card, file), state(card, file)
    if found == "ok":
        return path
    if card.url is None or not path.is_relative_to(cache("data")):
        raise UsageError(f"{path} is {found}" + (f"; its SHA-256 should be {file.sha256}" if file.sha256 else ""))
    import pooch

    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(card.url + file.path, file.sha256, path.name, path.parent, progressbar=False)
    except (OSError, ValueError) as error:
        reason = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
        raise UsageError(
            f"could not download {card.url}{file.path} ({reason}); try again, or set BENCH_DATA to a folder "
            f"that holds {card.folder}/{file.path}"
        ) from error
    return path
