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
from bench.physics.mri import MRI
from bench.reporting.rows import FORMAT
from bench.runner.config import Config
from bench.runner.plan import Cell, Scan
from bench.training.batches import Batch
from bench.training.objectives import OBJECTIVES
from bench.training.recipe import Recipe

LIBRARIES = ("torch", "deepinv", "numpy", "scipy", "scikit-image", "pillow", "pandas", "hydra-core")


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
    left_out = f"; left out: {', '.join(config.leave_out)}" if config.leave_out else ""
    return f"{config.suite}, {config.scale} scale; images: {', '.join(data)}; {steps}{left_out}"


def training_minutes(recipe: Recipe, device: torch.device) -> float:
    """A rough estimate, from timing a step on blank images here."""
    height, width = (recipe.patch, recipe.patch) if recipe.patch else recipe.size or (224, 224)
    count, side = (recipe.batch, 128) if device.type == "cuda" else (1, 64)
    x = torch.zeros(count, 1, side, side, device=device)
    batch = Batch(x, 0.1, MRI(torch.ones(side, side), 0.1).to(device), list(range(count)))
    model = Engine().prepare(build(recipe.architecture, recipe.shape), device)
    for _ in range(2):
        began = time.perf_counter()
        OBJECTIVES[recipe.objective](model, batch).sum().backward()
        synchronise(device)
    return recipe.steps * recipe.batch * height * width * (time.perf_counter() - began) / x.numel() / 60
