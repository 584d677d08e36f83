"""From the store to a run's rows, curves and images."""

import io
import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.atomic import copy_file, replacing
from bench.metrics import CONVENTION
from bench.reporting.rows import COLUMNS, CURVE_COLUMNS
from bench.runner.cells import Cell
from bench.runner.keys import KEY_LENGTH, Keys, inputs_of
from bench.runner.store import Outcome, Store
from bench.runner.truths import Truth


def _description(cell: Cell, truth: Truth, precision: str) -> dict[str, Any]:
    """The columns that are known before any work."""
    method = cell.column.method
    return {
        "part": cell.part,
        "dataset": truth.dataset.name,
        "split": cell.grid.split,
        "sample": truth.sample.name,
        "subject": truth.sample.subject,
        "size": "{}x{}".format(*truth.size),
        "physics": cell.grid.physics,
        **cell.acquisition.columns(truth),
        "backbone": cell.backbone,
        "weights": cell.weights.name if cell.weights else "",
        "method": method.name,
        "label": cell.column.label,
        "group": method.group,
        "options": method.model_dump_json(),
        "oracle": cell.column.entry.oracle,
        "protocol": cell.protocol,
        "seed": cell.seed,
        "full_budget": cell.column.budget,
        "precision": precision,
        "metric": CONVENTION,
    }


def _training(cell: Cell) -> dict[str, Any]:
    """The images that its weights were trained on, counting repeats, beside those in their source."""
    recipe, method = cell.weights and cell.weights.record.recipe, cell.column.method
    source = method.recipe if method.own_training() else recipe and recipe.in_the_paper()
    return {
        "training_images": recipe.steps * recipe.batch if recipe else None,
        "full_training": source["steps"] * source["batch"] if source else None,
        "short_training": bool(recipe and source and recipe.falls_short_of(source)),
    }


def _planned(cell: Cell, precision: str) -> list[dict[str, Any]]:
    training, pairs = _training(cell), zip(cell.truths, inputs_of(cell), strict=True)
    return [_description(cell, truth, precision) | training | {"inputs": inputs} for truth, inputs in pairs]


def planned_rows(cells: list[Cell], precision: str) -> pd.DataFrame:
    """The rows that `collect` gives, with only what is known before any work."""
    return pd.DataFrame([row for cell in cells for row in _planned(cell, precision)], columns=list(COLUMNS))


def _at_best_step(outcome: Outcome, best: np.ndarray, truth: Truth) -> Outcome:
    if not outcome.curve:
        return outcome
    step, psnr, ssim = max(outcome.curve, key=lambda point: (point[0] == outcome.best_step, point[1]))
    further = {name: value for name, value in truth.scores(best).items() if name in outcome.further_scores}
    return replace(outcome, psnr=psnr, ssim=ssim, further_scores=further, notes={"stopped_at": step})


def _save(out: Path, words: list[str], key: str, image: np.ndarray) -> str:
    name = f"images/{re.sub(r'[^A-Za-z0-9.]+', '_', ' '.join(words))[-120:].lstrip('.')}_{key[:10]}.npy"
    content = io.BytesIO()
    np.save(content, image)
    if not (out / name).exists() or (out / name).read_bytes() != content.getvalue():
        with replacing(out / name) as temporary:
            temporary.write_bytes(content.getvalue())
    return name


def collect(
    cells: list[Cell], keys: Keys, store: Store, failed: set[str], precision: str, out: Path
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for every planned unit, whatever its status. Reconstructions and clean images go to ``out/images``."""
    rows, curves, truth_files = [], [], dict[str, str]()
    own = Store(out / "store")  # where the store is shared, the folder gets its own copy, to be complete for `merge`
    for cell in cells:
        ready = cell.ready
        unit_keys = keys.of(cell) if ready else [""] * len(cell.truths)
        for truth, key, planned in zip(cell.truths, unit_keys, _planned(cell, precision), strict=True):
            row = planned | {"key": key[:KEY_LENGTH]}
            stored = store.get(key) if ready else None
            if stored is None:
                causes = {key, *(weights.path.name for weights in (cell.weights.lineage if cell.weights else ()))}
                rows.append(row | {"status": "failed" if causes & failed else "not run" if ready else "no model"})
                continue
            outcome, image, best = stored
            if own.root.resolve() != store.root.resolve() and own.get(key) is None:
                copy_file(store.path(key), own.path(key))
            words = [truth.dataset.name, Path(truth.sample.name).name]
            if truth.sha256 not in truth_files:
                truth_files[truth.sha256] = _save(out, [*words, "truth"], truth.sha256, truth.image())
            if cell.column.entry.oracle:
                outcome, image = _at_best_step(outcome, best, truth), best
            else:
                curves += [row | {"step": step, "psnr": psnr, "ssim": ssim} for step, psnr, ssim in outcome.curve]
            files = {"image": _save(out, [*words, cell.column.label], key, image), "truth": truth_files[truth.sha256]}
            notes = json.dumps(
                json.loads(json.dumps(outcome.notes), parse_float=lambda text: float(f"{float(text):.3g}"))
            )
            rows.append(row | vars(outcome) | outcome.further_scores | files | {"status": "ok", "notes": notes})
    return pd.DataFrame(rows, columns=list(COLUMNS)), pd.DataFrame(curves, columns=list(CURVE_COLUMNS))
