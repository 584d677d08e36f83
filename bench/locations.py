"""Where things are on disk, in a checkout and in an installed wheel."""

import os
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).parent
WEIGHTS = PACKAGE / "models" / "weights"
SUITES = PACKAGE / "suites"


def bundled(name: str) -> Path:
    """The project's ``methods``, ``datasets`` or ``results`` folder: inside a wheel's package, beside a checkout's."""
    packaged = PACKAGE / f"_{name}"
    return packaged if packaged.is_dir() else PACKAGE.parent / name


def cache(kind: str) -> Path:
    """The folder for cached ``data``, ``models`` or ``results``, under ``BENCH_CACHE`` or the user's cache."""
    return Path(os.environ.get("BENCH_CACHE") or platformdirs.user_cache_dir("tta-recon-bench")) / kind
