"""The software and hardware that compute a row."""

import functools
import importlib.metadata
import platform
import shutil
import subprocess
from typing import Any

import torch

import bench
from bench.hardware import describe
from bench.locations import PACKAGE

LIBRARIES = ("torch", "deepinv", "numpy", "scipy", "scikit-image", "pillow", "pandas", "hydra-core")


def _commit() -> str | None:
    if not (PACKAGE.parent / ".git").exists() or not shutil.which("git"):
        return None
    command = ["git", "-C", str(PACKAGE.parent), "describe", "--always", "--dirty", "--abbrev=40"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip() or None


@functools.cache
def _software() -> dict[str, Any]:
    """Asked once, since a process keeps running what it imported."""
    own = {"tta-recon-bench": bench.__version__, "python": platform.python_version()}
    return {"commit": _commit(), "versions": own | {name: importlib.metadata.version(name) for name in LIBRARIES}}


def environment(device: torch.device) -> dict[str, Any]:
    return _software() | {"device": {"type": device.type, "name": describe(device)}}
