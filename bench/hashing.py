"""Stable hashes: identities of stored things, and seeds made from names so that order never matters."""

import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np


def digest(*parts: object) -> str:
    """SHA-256 of JSON-like values; the order of a mapping's keys does not count."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    """SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def array_digest(array: "np.ndarray") -> str:
    """SHA-256 of an array's values, in row order."""
    return hashlib.sha256(array.tobytes()).hexdigest()


def derive_seed(*parts: object) -> int:
    """A 63-bit seed that depends on ``parts`` alone."""
    return int(digest(*parts)[:16], 16) >> 1
