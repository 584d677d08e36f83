"""What ``run.json`` records, and what a run says about itself before it starts."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any

import torch

from bench.hashing import digest, file_digest
from bench.reporting.rows import FORMAT
from bench.runner.config import Config
from bench.runner.environment import environment
from bench.runner.keys import Keys
from bench.runner.plan import Cell, Scan
from bench.runner.settings import MRISetting
from bench.runner.store import Store


def environments(cells: list[Cell], keys: Keys, store: Store) -> list[dict[str, Any]]:
    """What computed each finished row, however long ago."""
    units = (store.get(key) for cell in cells if cell.ready for key in keys.of(cell))
    return [unit[0].environment for unit in units if unit]


def _computed_by(used: Iterable[dict[str, Any]], device: torch.device) -> dict[str, Any]:
    """The environment of most rows stands at the top, or this one if no row is finished."""
    counts = Counter(map(json.dumps, used)).most_common()
    top = json.loads(counts[0][0]) if counts else environment(device)
    return top | {"computed_by": [json.loads(text) | {"rows": count} for text, count in counts]}


def _files(cells: list[Cell]) -> dict[str, str]:
    """A hash of each mask file and of each file that an option names, by its path as typed."""
    files: dict[str, str] = {}
    for cell in cells:
        files |= cell.column.options.contents
        if isinstance(cell.setting, MRISetting) and cell.setting.file:
            files[f"{cell.setting.mask} at {cell.setting.ratio}"] = cell.setting.content
    return files


def provenance(
    config: Config, cells: list[Cell], device: torch.device, used: Iterable[dict[str, Any]] = ()
) -> dict[str, Any]:
    """``used`` holds the rows' `environments`."""
    datasets = {scan.dataset.name: scan.dataset.card for cell in cells for scan in cell.scans}
    images = {(scan.dataset.name, scan.sha256) for cell in cells for scan in cell.scans}
    weights = {w.name: w for cell in cells if cell.weights for w in cell.weights.lineage if w.ready}
    return {
        "format": FORMAT,
        "config": config.model_dump(mode="json"),
        **_computed_by(used, device),
        "files": _files(cells),
        "datasets": {
            name: card.model_dump(include={"title", "stands_in_for", "licence", "credit"})
            | {"sha256": digest(sorted(image for owner, image in images if owner == name))}
            for name, card in datasets.items()
        },
        "weights": {
            name: {"sha256": file_digest(w.path), "summary": w.record.summary()}
            | w.record.model_dump(mode="json", exclude={"seen"})
            for name, w in weights.items()
        },
    }


def _images(scans: list[Scan]) -> str:
    sizes = " or ".join(dict.fromkeys("{}x{}".format(*scan.size) for scan in scans))
    dataset = scans[0].dataset
    origin = f" ({dataset.origin})" if dataset.origin else ""  # tables give the name alone
    return f"{len(scans)} of {dataset.name}{origin} at {sizes}"


def headline(config: Config, cells: list[Cell]) -> str:
    """Which data, size and step count the run uses."""
    data = dict.fromkeys(_images(cell.scans) for cell in cells)
    counts = sorted({cell.steps for cell in cells} - {0})
    steps = f"{' or '.join(map(str, counts))} steps" if counts else "no adaptation steps"
    left_out = f"; left out: {', '.join(config.leave_out)}" if config.leave_out else ""
    return f"{config.suite}, {config.scale} scale; images: {', '.join(data)}; {steps}{left_out}"
