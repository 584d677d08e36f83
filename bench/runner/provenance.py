"""What ``run.json`` records, and what a run says about itself before it starts."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import torch

from bench.hashing import digest
from bench.reporting.captions import QUARTERS, sizes_in_words, steps_in_words
from bench.reporting.rows import FORMAT
from bench.runner.cells import Cell
from bench.runner.config import Config
from bench.runner.environment import environment
from bench.runner.keys import KEY_LENGTH, Keys
from bench.runner.store import Store
from bench.runner.truths import Truth


def environments(cells: list[Cell], keys: Keys, store: Store) -> dict[str, dict[str, Any]]:
    """What computed each finished row, however long ago, by the row's key."""
    units = {key[:KEY_LENGTH]: store.get(key) for cell in cells if cell.ready for key in keys.of(cell)}
    return {key: unit[0].environment for key, unit in units.items() if unit}


def computed_by(used: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """Each distinct environment with its count of rows. That of most rows also stands at the top."""
    counts = Counter(map(json.dumps, used)).most_common()
    top = json.loads(counts[0][0]) if counts else {}
    return top | {"computed_by": [json.loads(text) | {"rows": count} for text, count in counts]}


def _files(cells: list[Cell]) -> dict[str, str]:
    """A hash of each mask file and of each file that an option names, by its path as typed."""
    files: dict[str, str] = {}
    for cell in cells:
        files |= cell.column.options.contents
        mask = cell.acquisition.mask
        if mask and mask.file:
            files[f"{mask.name} at {mask.ratio}"] = mask.content
    return files


def _datasets(cells: list[Cell]) -> dict[str, dict[str, Any]]:
    """``magnitudes`` marks a data set of k-space whose magnitudes were scanned again in simulation."""
    used: dict[str, set[Truth]] = defaultdict(set)
    for cell in cells:
        used[cell.truths[0].dataset.name].update(cell.truths)
    entries = {}
    for name, truths in used.items():
        card = next(iter(truths)).dataset.card
        contents = {truth.full_scan.sha256 if truth.full_scan else truth.sha256 for truth in truths}
        entries[name] = card.model_dump(include={"title", "stands_in_for", "licence", "credit"})
        entries[name]["sha256"] = digest(sorted(contents))
        one_of_each_file = {truth.sample.path: truth for truth in truths if not truth.full_scan}.values()
        if any(truth.dataset.is_raw or truth.dataset.takes_magnitudes(truth.sample) for truth in one_of_each_file):
            entries[name]["magnitudes"] = True
    return entries


def provenance(
    config: Config, cells: list[Cell], device: torch.device, used: Iterable[dict[str, Any]] = ()
) -> dict[str, Any]:
    """``used`` holds the environment of each finished row. If there is none, this one stands at the top."""
    weights = {w.name: w for cell in cells if cell.weights for w in cell.weights.lineage if w.ready}
    return {
        "format": FORMAT,
        "config": config.model_dump(mode="json"),
        **environment(device) | computed_by(used),
        "files": _files(cells),
        "datasets": _datasets(cells),
        "weights": {name: each.description() for name, each in weights.items()},
    }


def _images(truths: list[Truth]) -> str:
    dataset = truths[0].dataset
    words = [f"{len(truths)} of {dataset.name}"]
    if dataset.origin:  # tables give the name alone
        words.append(f"({dataset.origin})")
    if truths[0].cut_from:
        words.append(QUARTERS)
    sizes = sizes_in_words("{}x{}".format(*truth.size) for truth in truths)
    return f"{' '.join(words)} at {sizes}"


def headline(config: Config, cells: list[Cell]) -> str:
    """Which data, size and step count the run uses."""
    data = dict.fromkeys(_images(cell.truths) for cell in cells)
    steps = steps_in_words((cell.column.label, cell.steps) for cell in cells)
    return f"{config.suite}, {config.scale} scale; images: {', '.join(data)}; {steps}"
