"""Naming the processor that a figure was measured on."""

import platform
import re
from pathlib import Path

import torch


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{named[1] if named else platform.machine()}, {torch.get_num_threads()} threads"


def synchronise(device: torch.device) -> None:
    """Wait for the device, so that a clock reading counts its work."""
    if device.type == "cuda":
        torch.cuda.synchronize(device)
