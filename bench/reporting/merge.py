"""Joining runs from different machines."""

import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from bench.atomic import copy_file
from bench.errors import UsageError
from bench.reporting.outputs import check_outputs
from bench.reporting.rows import RunFolder, computed_by

CELL = ["part", "dataset", "split", "mask", "ratio", "noise", "views", "coils", "backbone", "label", "protocol"]
UNIT = [*CELL, "sample", "seed"]
SCAN = ["part", "dataset", "split", "sample", "mask", "ratio", "seed"]
SAME_IN_A_CELL = ["method", "options", "weights", "noise_model", "projector"]
TOLERANCE = 0.02  # dB between two machines' results for one unit


def _open(source: Path, scratch: Path) -> RunFolder:
    if source.is_dir():
        return RunFolder(source)
    try:
        if zipfile.is_zipfile(source):
            shutil.unpack_archive(source, scratch, "zip")
        else:
            with tarfile.open(source) as archive:
                archive.extractall(scratch, filter="data")
    except (OSError, EOFError, tarfile.TarError, zipfile.BadZipFile) as error:
        raise UsageError(f"{source} is not a folder, or a readable zip or tar archive: {error}") from None
    records = list(scratch.rglob("run.json"))
    if len(records) != 1:
        raise UsageError(f"{source} holds {len(records)} runs; an archive must hold one")
    return RunFolder(records[0].parent)


def _refuse(rows: pd.DataFrame, clash: pd.Series, what: str) -> None:
    if clash.any():
        row = rows[clash].iloc[0]
        where = f"{row.label} on {row.dataset}, {row['sample']}"
        raise UsageError(f"the runs conflict: {clash.sum()} rows differ in {what}, the first being {where}")


def _join_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """A finished row replaces an unfinished one. Finished rows must agree."""
    for name in SAME_IN_A_CELL:
        _refuse(rows, rows.groupby(CELL, dropna=False)[name].transform("nunique") > 1, name)
    done = rows[rows.status == "ok"]
    _refuse(done, done.groupby(["part", "dataset", "sample"]).truth.transform("nunique") > 1, "their clean image")
    # Rows of release 0.2.0 have no inputs, and its records no hashes of masks. Their sampled share still tells.
    _refuse(done, done.groupby(SCAN, dropna=False).sampled.transform("nunique") > 1, "their mask")
    known = done[done.inputs != ""]
    _refuse(known, known.groupby(UNIT, dropna=False).inputs.transform("nunique") > 1, "the content of their inputs")
    psnr = done.groupby(UNIT, dropna=False).psnr
    _refuse(done, psnr.transform("max") - psnr.transform("min") > TOLERANCE, f"PSNR by over {TOLERANCE} dB")
    placed = rows.assign(place=rows.groupby(UNIT, dropna=False, sort=False).ngroup(), open=rows.status != "ok")
    return placed.sort_values(["place", "open"], kind="stable").drop_duplicates("place")[list(rows)]


def _join_records(records: list[dict[str, Any]]) -> dict[str, Any]:
    joined: dict[str, Any] = records[0] | {"datasets": {}, "weights": {}, "files": {}, "merged": records}
    joined["computed_by"] = computed_by({"merged": records})
    for record in records:
        if record["config"]["suite"] != joined["config"]["suite"]:
            raise UsageError(
                f"the runs are of different suites: {joined['config']['suite']} and {record['config']['suite']}"
            )
        for name, weights in record["weights"].items():
            if joined["weights"].setdefault(name, weights)["sha256"] != weights["sha256"]:
                raise UsageError(f"the runs conflict: their weights named {name} differ; give both the same file")
        for name, content in record.get("files", {}).items():
            if joined["files"].setdefault(name, content) != content:
                raise UsageError(f"the runs conflict: their files named {name} differ; rename one, and run it again")
        for name, dataset in record["datasets"].items():  # the hash covers one run's images, so stays with that run
            joined["datasets"][name] = dataset | {"sha256": None}
    return joined


def merge(sources: Sequence[Path], out: RunFolder) -> pd.DataFrame:
    """Write the rows, curves, images and stored units of all ``sources`` to ``out``, or nothing if they conflict."""
    out.check_writable()
    with tempfile.TemporaryDirectory() as scratch:
        folders = [_open(source, Path(scratch, str(index))) for index, source in enumerate(sources)]
        if (out.path / "run.json").exists() and out.path.resolve() not in [f.path.resolve() for f in folders]:
            folders.insert(0, out)  # what is there already is not lost
        record = _join_records([folder.record() for folder in folders])
        check_outputs(out, record["config"])
        rows = _join_rows(pd.concat([folder.rows() for folder in folders], ignore_index=True))
        curves = pd.concat([folder.curves() for folder in folders]).drop_duplicates(["part", "label", "key", "step"])
        for folder in folders:
            for file in (*folder.path.glob("store/*/[!.]*.npz"), *folder.path.glob("images/[!.]*.npy")):
                if not (target := out.path / file.relative_to(folder.path)).exists():
                    copy_file(file, target)
    out.write(rows, curves[curves.key.isin(rows.key)], record)
    return rows
