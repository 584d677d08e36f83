"""What ``run.json`` records, and what a run says about itself before it starts."""

import importlib.metadata
import platform
import shutil
import subprocess
import time
from typing import Any

import torch

import bench
from bench.engine import Engine
from bench.hardware import describe, synchronise
from bench.hashing import digest, file_digest
from bench.locations import PACKAGE
from bench.models.loading import build
from bench.models.stack import ConvStack
from bench.reporting.rows import FORMAT
from bench.runner.config import Config
from bench.runner.plan import Cell, Scan
from bench.training.recipe import Recipe

LIBRARIES = ("torch", "deepinv", "numpy", "scipy", "scikit-image", "pillow", "pandas", "hydra-core")
PASSES_PER_STEP = {"supervised": 3.5, "denoising": 6, "ddssl": 8, "metacs": 9}


def _commit() -> str | None:
    if not (PACKAGE.parent / ".git").exists() or not shutil.which("git"):
        return None
    command = ["git", "-C", str(PACKAGE.parent), "describe", "--always", "--dirty", "--abbrev=40"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip() or None


def provenance(config: Config, cells: list[Cell], device: torch.device) -> dict[str, Any]:
    datasets = {scan.dataset.name: scan.dataset.card for cell in cells for scan in cell.scans}
    images = {(scan.dataset.name, scan.sha256) for cell in cells for scan in cell.scans}
    weights = {w.name: w for cell in cells if cell.weights for w in cell.weights.lineage if w.ready}
    return {
        "format": FORMAT,
        "config": config.model_dump(mode="json"),
        "commit": _commit(),
        "versions": {"tta-recon-bench": bench.__version__, "python": platform.python_version()}
        | {name: importlib.metadata.version(name) for name in LIBRARIES},
        "device": {"type": device.type, "name": "chosen by Slurm" if config.launcher == "slurm" else describe(device)},
        "datasets": {
            name: card.model_dump(include={"title", "stands_in_for", "licence", "credit"})
            | {"sha256": digest(sorted(image for owner, image in images if owner == name))}
            for name, card in datasets.items()
        },
        "weights": {
            name: {"sha256": file_digest(w.path), "summary": w.record.summary(), **w.record.model_dump(mode="json")}
            for name, w in weights.items()
        },
    }


def _images(scans: list[Scan]) -> str:
    sizes = " or ".join(dict.fromkeys("{}x{}".format(*scan.size) for scan in scans))
    return f"{len(scans)} of {scans[0].dataset.name} at {sizes}"


def headline(config: Config, cells: list[Cell]) -> str:
    """Which data, size and step count the run uses."""
    data = dict.fromkeys(_images(cell.scans) for cell in cells)
    counts = sorted({cell.steps for cell in cells} - {0})
    steps = f"{' or '.join(map(str, counts))} steps" if counts else "no adaptation steps"
    return f"{config.suite}, {config.scale} scale; images: {', '.join(data)}; {steps}"


@torch.no_grad()
def training_minutes(recipe: Recipe, device: torch.device) -> float:
    """A rough estimate, from timing the network's convolutions here."""
    model = Engine().prepare(build(recipe.architecture, recipe.shape), device)
    stacks = [module for module in model.modules() if isinstance(module, ConvStack)]
    x = torch.zeros(8 if device.type == "cuda" else 1, 1, 128, 128, device=device)
    for _ in range(2):
        began = time.perf_counter()
        for stack in stacks:
            stack(x)
        synchronise(device)
    per_pixel = (time.perf_counter() - began) / x.numel()
    height, width = (recipe.patch, recipe.patch) if recipe.patch else recipe.size or (224, 224)
    return recipe.steps * recipe.batch * height * width * PASSES_PER_STEP[recipe.objective] * per_pixel / 60
