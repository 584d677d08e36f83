"""The files of a run: ``samples.csv``, ``curves.csv`` and ``run.json``."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from bench import ownership
from bench.atomic import write_text
from bench.errors import UsageError
from bench.reporting.csv_files import read_csv, write_csv

FORMAT = 1
FOLDERS = ("tables", "figures", "images")
LOCK = ".bench.lock"  # it also marks a folder as a run's


def _typed(names: str, dtype: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), dtype)


# Beside PSNR and SSIM. Only measured k-space has those inside the body, and the terms of fastMRI's figures.
FURTHER_SCORES = ("nmse", "hfen", "body_psnr", "body_ssim", "volume_mse", "volume_energy", "volume_ssim")
COLUMNS = {
    **_typed("dataset split sample subject size mask", "str"),
    **_typed("ratio noise", "float64"),
    **_typed("backbone method label options protocol", "str"),
    **_typed("seed steps", "Int64"),
    "status": "str",
    **_typed("psnr ssim seconds sampled", "float64"),
    **_typed("views coils parameters full_budget training_images full_training", "Int64"),
    **_typed("oracle short_training", "bool"),
    **_typed("part physics noise_model projector weights group precision hardware metric notes key image truth", "str"),
    "inputs": "str",
    **dict.fromkeys(FURTHER_SCORES, "float64"),
}
# What stands in for a column that rows of this format may lack.
OPTIONAL = {"training_images": pd.NA, "full_training": pd.NA, "short_training": False, "inputs": ""}
OPTIONAL |= dict.fromkeys(FURTHER_SCORES, float("nan"))
CURVE_COLUMNS = {
    **{name: COLUMNS[name] for name in ("part", "dataset", "sample", "mask", "ratio", "noise", "views", "coils")},
    **{name: COLUMNS[name] for name in ("backbone", "method", "label", "protocol", "seed", "key")},
    **{"step": "Int64", "psnr": "float64", "ssim": "float64"},
}


def computed_by(record: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Each distinct commit, versions and device that computed some of a run's rows."""
    sources = record.get("computed_by") or [each for run in record.get("merged", ()) for each in computed_by(run)]
    found = [{key: source.get(key) for key in ("commit", "versions", "device")} for source in sources or [record]]
    return [each for index, each in enumerate(found) if each not in found[:index]]


def json_field(texts: pd.Series, name: str) -> pd.Series:
    """One field of each row's ``options`` or ``notes``; None where it has none."""
    values = {}
    for text in texts.dropna().unique():
        try:
            values[text] = json.loads(text or "{}").get(name)
        except (ValueError, AttributeError):
            raise UsageError(f"a row's options and notes must be JSON objects; one is {text!r}") from None
    return texts.astype(object).map(values.get)


def on_short_backbone(rows: pd.DataFrame) -> pd.Series:
    """Whether each row starts from the sweep's backbone, and that had less training than the paper's."""
    return rows.short_training & (rows.weights == rows.backbone)


def has_few_steps(rows: pd.DataFrame) -> pd.Series:
    """Whether each row had fewer steps than its method's source."""
    return (rows.steps < rows.full_budget).fillna(False).astype(bool)


def below_budget(rows: pd.DataFrame) -> pd.Series:
    """Whether each row had fewer steps than its method's source, or its method's own weights had less training."""
    return has_few_steps(rows) | (rows.short_training & ~on_short_backbone(rows))


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def lock(self) -> Path:
        return self.path / LOCK

    def record(self) -> dict[str, Any]:
        file = self.path / "run.json"
        try:
            record = json.loads(file.read_bytes())
            version, _ = int(record["format"]), record["config"]["suite"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise UsageError(f"{self.path} is not the folder of a run: {file.name}: {error}") from error
        if version > FORMAT:
            raise UsageError(f"{file} has results format {version}; upgrade tta-recon-bench to read it")
        return record

    def rows(self) -> pd.DataFrame:
        """A row with no place in a table is refused, since leaving it out would change a mean in silence."""
        rows = read_csv(file := self.path / "samples.csv", COLUMNS, OPTIONAL)
        placed = (rows.ratio.between(0, 1) | rows.views.notna()) & rows.noise.notna()
        whole = placed & ((rows.status != "ok") | rows[["steps", "full_budget", "psnr", "ssim"]].notna().all(axis=1))
        if rows.empty or not whole.all():
            fault = "it has no rows" if rows.empty else f"row {whole.idxmin() + 1} lacks its setting, steps or scores"
            raise UsageError(f"{file} cannot be read: {fault}")
        return rows

    def curves(self) -> pd.DataFrame:
        return read_csv(self.path / "curves.csv", CURVE_COLUMNS)

    def check_writable(self) -> None:
        """Refuse a place that cannot be written, or whose files of the same names are someone else's."""
        for name in ("", *FOLDERS):
            ownership.check_writable(self.path / name)
        if any((self.path / name).exists() for name in ("samples.csv", "curves.csv", "run.json")):
            try:
                self.record()
            except UsageError as error:  # a damaged record of our own is written again
                if not (self.lock.exists() and isinstance(error.__cause__, ValueError)):
                    raise

    def write(self, rows: pd.DataFrame, curves: pd.DataFrame, record: Mapping[str, Any]) -> None:
        write_text(self.path / "run.json", json.dumps(record, indent=1) + "\n")
        write_csv(self.path / "samples.csv", rows, COLUMNS)
        write_csv(self.path / "curves.csv", curves, CURVE_COLUMNS)
