"""What a new run may do to the folder that it is given."""

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

from filelock import FileLock

from bench.errors import UsageError
from bench.reporting.outputs import check_outputs
from bench.reporting.rows import FOLDERS, RunFolder
from bench.runner.cells import Cell
from bench.runner.config import TRIALS, Config


def earlier_record(folder: RunFolder) -> dict[str, Any]:
    """The record of the run that is there. It is empty if there is none, or if it is damaged."""
    try:
        return folder.record()
    except UsageError:
        return {}


def check_folder(folder: RunFolder, config: Config) -> None:
    """A run replaces the run that is there, but trials and a run's results never replace each other."""
    with FileLock(folder.lock) if folder.lock.exists() else nullcontext():  # another run may be writing its files
        check_outputs(folder, config.model_dump())
    if earlier := earlier_record(folder):
        held_trials = earlier["config"].get("title") == TRIALS
        if held_trials != (config.title == TRIALS):
            held = "the trials of 'bench tune'" if held_trials else "the results of a run"
            raise UsageError(f"{folder.path} holds {held}, which this would replace; choose another --out")


def check_merged_rows_stay(folder: RunFolder, keys: Iterable[str]) -> None:
    """Rows from other machines cannot be computed again here, so a run must take over each of them as it is."""
    if "merged" in earlier_record(folder):
        rows = folder.rows()
        if lost := int(((rows.status == "ok") & ~rows.key.isin(set(keys))).sum()):
            raise UsageError(
                f"{folder.path} was merged from several runs, and this one would drop {lost} of its finished rows; "
                f"choose another --out, then merge that into {folder.path}"
            )


def check_apart_from_data(folder: RunFolder, cells: list[Cell]) -> None:
    """What a run writes is passed over when scans are read, so it may lie among scans but must not hold any."""
    out = folder.path.resolve()
    for root, path in {(truth.dataset.root, truth.sample.path) for cell in cells for truth in cell.truths}:
        if root and out.is_relative_to(root.resolve()):
            written = [out / name for name in (*FOLDERS, "store")] if out == root.resolve() else [out]
            if any(map(path.resolve().is_relative_to, written)):
                raise UsageError(f"{path} is a scan of the data set, where the run would write; choose another --out")
