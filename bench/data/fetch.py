"""Finding a card's files: inside a dependency, under ``BENCH_DATA``, in the cache, or by download."""

import importlib.util
import os
import sys
import time
from pathlib import Path
from typing import Any

from bench.data.cards import Card, File
from bench.errors import UsageError
from bench.hashing import file_digest
from bench.locations import cache

MOST_DOWNLOAD_ATTEMPTS = 6  # for each file
LONGEST_WAIT_SECONDS = 600
BUSY_STATUSES = (429, 500, 502, 503, 504)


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


def _seconds_to_wait(response: Any, attempt: int) -> float:
    """What the server's Retry-After asks for. Without one, the wait doubles with each attempt."""
    import urllib3

    try:
        return urllib3.Retry().parse_retry_after(response.headers["Retry-After"])
    except (KeyError, urllib3.exceptions.InvalidHeader):
        return 2 ** (attempt - 1)


def _download(url: str, sha256: str | None, path: Path) -> str | None:
    """Fetch ``url`` into ``path``, waiting while the server is busy. Returns the cause if that failed."""
    import pooch
    import requests

    pooch.get_logger().setLevel("WARNING")
    for attempt in range(1, MOST_DOWNLOAD_ATTEMPTS + 1):
        try:
            pooch.retrieve(url, sha256, path.name, path.parent, progressbar=False)
            return None
        except requests.HTTPError as error:
            response: Any = error.response
        except (OSError, ValueError) as error:
            return "its checksum is wrong" if type(error) is ValueError else type(error).__name__
        response.close()
        status = f"HTTP {response.status_code} {response.reason}"
        if response.status_code not in BUSY_STATUSES or attempt == MOST_DOWNLOAD_ATTEMPTS:
            break
        seconds = _seconds_to_wait(response, attempt)
        if seconds > LONGEST_WAIT_SECONDS:
            return f"{status}; the server asks for a wait of {seconds:.0f} s"
        print(f"{status} for {url}; trying again in {seconds:.0f} s", file=sys.stderr, flush=True)
        time.sleep(seconds)
    return status


def obtain(card: Card, file: File) -> Path:
    """The path of a verified copy. Only the cache is ever written to."""
    path, found = local_path(card, file), state(card, file)
    if found == "ok":
        return path
    in_cache = path.is_relative_to(cache("data")) and ".." not in path.relative_to(cache("data")).parts
    if card.url is None or not in_cache:
        raise UsageError(f"{path} is {found}" + (f"; its SHA-256 should be {file.sha256}" if file.sha256 else ""))
    if cause := _download(card.url + file.path, file.sha256, path):
        raise UsageError(
            f"could not download {card.url}{file.path} ({cause}); try again, or set BENCH_DATA to a folder "
            f"that holds {card.folder}/{file.path}"
        )
    return path
