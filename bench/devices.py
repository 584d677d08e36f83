"""Choosing a device, and making a GPU's fp32 real fp32."""

import functools
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from bench.errors import UsageError


def _is_built_for(index: int) -> bool:
    """Whether this PyTorch has kernels for the card. Its list names architectures like ``sm_75`` or ``sm_90a``."""
    major, minor = torch.cuda.get_device_capability(index)
    built = [name.removeprefix("sm_").rstrip("af") for name in torch.cuda.get_arch_list() if name.startswith("sm_")]
    return not built or 10 * major + minor >= min(map(int, built))


def usable_gpus() -> list[int]:
    """The indices of the visible GPUs that can run a kernel."""
    return [index for index in range(torch.cuda.device_count()) if torch.cuda.is_available() and _is_built_for(index)]


def _why_no_gpu() -> str | None:
    """Where none is usable: the cause, if the machine seems to have a GPU that the user has not hidden."""
    if torch.cuda.is_available():
        cause = f"has no kernels for the {torch.cuda.get_device_name(0)}"
    elif not shutil.which("nvidia-smi") or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    elif torch.version.cuda is None:
        cause = "was built without CUDA"
    else:
        cause = f"finds no GPU whose driver supports CUDA {torch.version.cuda}"
    return f"PyTorch {torch.__version__} {cause}; pytorch.org has builds for other cards and drivers"


@functools.cache
def _say_once(line: str) -> None:
    print(line, file=sys.stderr)


def choose_device(name: str | torch.device = "auto") -> torch.device:
    """``auto`` is the GPU if there is a usable one. If there is one that cannot be used, it says why."""
    if str(name) == "cpu":
        return torch.device("cpu")
    gpus = usable_gpus()
    choices = ["auto", "cpu", *(["cuda"] if gpus else []), *(f"cuda:{index}" for index in gpus)]
    cause = None if gpus else _why_no_gpu()
    if str(name) not in choices:
        message = f"device {str(name)!r} is not available; choose from: {', '.join(choices)}"
        raise UsageError(f"{message}. {cause}" if cause else message)
    if cause:
        _say_once(f"using the CPU: {cause}")
    if not gpus:
        return torch.device("cpu")
    if str(name) in ("auto", "cuda"):  # a bare "cuda" lets a run use all of them
        return torch.device("cuda") if len(gpus) == torch.cuda.device_count() else torch.device("cuda", gpus[0])
    return torch.device(name)


@contextmanager
def without_tf32() -> Iterator[None]:
    """By default, newer cards round fp32 convolutions' inputs to 10 bits, and a fixed point then never settles."""
    backends: list[Any] = [torch.backends.cudnn, torch.backends.cuda.matmul]
    before = [backend.allow_tf32 for backend in backends]
    try:
        for backend in backends:
            backend.allow_tf32 = False
        yield
    finally:
        for backend, allowed in zip(backends, before, strict=True):
            backend.allow_tf32 = allowed
