"""The rows that a reference folder holds already, and adding new ones to them.

A committed row is known by its ``inputs``, which are the same on every machine. The code that computed it does not
count: `bench check` is what shows that today's code would give the same.
"""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from bench.hashing import file_digest
from bench.reporting.figures import write_figures
from bench.reporting.rows import COLUMNS, CURVE_COLUMNS, FURTHER_SCORES, RunFolder
from bench.reporting.write import write_tables
from bench.runner.cells import Cell
from bench.runner.collect import planned_rows
from bench.runner.config import Config
from bench.runner.keys import inputs_of
from bench.runner.provenance import computed_by
from bench.runner.run import Gathered

# What only the computation knows of a row. The other columns describe it, and follow the suite as it is today.
MEASURED = [
    *("status", "psnr", "ssim", "seconds", "steps", "parameters", "sampled"),
    *("precision", "hardware", "notes", "key"),
    *FURTHER_SCORES,
]
DESCRIBING = {
    name: "object" if dtype == "str" else dtype
    for name, dtype in COLUMNS.items()
    if name not in (*MEASURED, "image", "truth")
}
POINT = ["key", "step", "psnr", "ssim"]
SUCCESSOR = "next"  # the folder inside a run's, where its replacement grows


class Committed:
    """The finished rows of the run in ``path`` that ``cells`` still ask for.

    Finished rows that they no longer ask for stay until their replacement is complete. Meanwhile ``folder``, which is
    read and written, is the `SUCCESSOR` inside ``path``.
    """

    def __init__(self, path: Path, cells: list[Cell]) -> None:
        self._final, self._successor, self._cells = RunFolder(path), RunFolder(path / SUCCESSOR), cells
        self.folder = self._successor if (self._successor.path / "samples.csv").exists() else self._final
        exists = (self.folder.path / "samples.csv").exists()
        self._record = self.folder.record() if exists else {"weights": {}}
        self._all = self.folder.rows() if exists else pd.DataFrame(columns=list(COLUMNS))
        wanted = {inputs for cell in cells for inputs in inputs_of(cell)}
        self._rows = self._all[(self._all.status == "ok") & self._all.inputs.isin(wanted)]
        self._rows = self._rows[~self._rows.weights.isin(self._retrained())]

    def lacking(self) -> list[Cell]:
        """The cells with rows still to compute, each with only those images and their groups."""
        known, found = set(self._rows.inputs), []
        for cell in self._cells:
            inputs = inputs_of(cell)
            groups = [group for group in cell.groups() if any(inputs[place] not in known for place in group)]
            if places := sorted(place for group in groups for place in group):
                found.append(replace(cell, truths=[cell.truths[place] for place in places]))
        return found

    def _retrained(self) -> set[str]:
        """The models whose rows are unfinished, and that this machine has to train again or has trained differently.

        Two trainings of one recipe differ, and rows that are compared must share their weights. So all are redone.
        """
        names = set()
        for weights in {cell.weights for cell in self.lacking() if cell.weights and cell.weights.recipe}:
            recorded = self._record["weights"].get(weights.name, {}).get("sha256")
            if not weights.ready or file_digest(weights.path) != recorded:
                names.add(weights.name)
        return names

    def is_current(self, config: Config) -> bool:
        """Whether the run holds just the cells' rows, all finished and described alike, in the same tables."""
        rows, layout = planned_rows(self._cells, config.precision), config.model_dump(mode="json")
        if self.folder != self._final or len(self._rows) != len(rows) or len(self._all) != len(rows):
            return False
        planned, held = (
            frame[list(DESCRIBING)].astype(DESCRIBING).reset_index(drop=True) for frame in (rows, self._all)
        )
        same_tables = all(layout[key] == self._record["config"][key] for key in ("tables", "figures"))
        return same_tables and planned.to_csv() == held.to_csv()

    def update(self, run: Gathered) -> pd.Series:
        """Write a run of all the cells, unless nothing is finished, and return each row's status."""
        rows, curves = self._joined(run.rows, run.curves)
        is_finished = rows.status == "ok"
        if not is_finished.any():
            return rows.status
        record = self._with_earlier(run, rows[is_finished])
        if is_finished.all():
            self.folder = self._final
        elif (self._all.status == "ok").sum() > len(self._rows):
            self.folder = self._successor
        self.folder.write(rows, curves, record)
        write_tables(self.folder)
        write_figures(self.folder, [kind for kind in record["config"]["figures"] if kind != "spectrum"], {})
        if self.folder == self._final and (self._successor.path / "samples.csv").exists():
            shutil.rmtree(self._successor.path)
        return rows.status

    def _joined(self, rows: pd.DataFrame, curves: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Where a row is committed already, that one stays."""
        is_kept = rows.inputs.isin(self._rows.inputs)
        earlier = self._rows.drop_duplicates(["oracle", "inputs"])[["oracle", "inputs", *MEASURED]]
        described = rows[is_kept].drop(columns=MEASURED).reset_index()
        kept = described.merge(earlier, on=["oracle", "inputs"]).set_index("index")
        new = rows[~is_kept]
        joined = pd.concat([part.astype(object) for part in (kept, new)]).sort_index()[list(COLUMNS)]
        points = [curves[curves.key.isin(new.key)], *([self.folder.curves()] if len(kept) else [])]
        every_point = pd.concat([part[POINT].astype(object) for part in points]).drop_duplicates(["key", "step"])
        lines = joined[~joined.oracle.astype(bool)].drop(columns=["psnr", "ssim"]).merge(every_point)
        # The images stay behind, since they show the data.
        return joined.assign(image="", truth=""), lines[list(CURVE_COLUMNS)]

    def _with_earlier(self, run: Gathered, finished: pd.DataFrame) -> dict[str, Any]:
        """The run's record, which now also describes the kept rows' weights and the environments that computed them.

        Each environment lists the ``keys`` of its rows, so that a row which is replaced later stops counting for it.
        """
        used = run.environments | {key: self._environment_of(key) for key in self._rows.key}
        sources = computed_by(used[key] for key in finished.key)
        for source in sources["computed_by"]:
            own = _environment_in(source)
            source["keys"] = " ".join(key for key in finished.key.unique() if used[key] == own)
        weights = {name: entry for name, entry in self._record["weights"].items() if name in set(self._rows.weights)}
        return run.record | sources | {"weights": run.record["weights"] | weights}

    def _environment_of(self, key: str) -> dict[str, Any]:
        """A row that no environment lists is taken to be from the one at the top of the record."""
        listing = (source for source in self._record.get("computed_by", ()) if key in source.get("keys", ""))
        return _environment_in(next(listing, self._record))


def _environment_in(source: dict[str, Any]) -> dict[str, Any]:
    return {name: source[name] for name in ("commit", "versions", "device")}
