"""The rows that a reference folder holds already, and adding new ones to them.

A committed row is known by its ``inputs``, which are the same on every machine. The code that computed it does not
count: `bench check` is what shows that today's code would give the same.
"""

from dataclasses import replace
from typing import Any

import pandas as pd

from bench.hashing import file_digest
from bench.reporting.rows import COLUMNS, CURVE_COLUMNS, FURTHER_SCORES, RunFolder
from bench.runner.cells import Cell
from bench.runner.keys import inputs_of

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


class Committed:
    """The finished rows of ``folder`` that ``cells`` still ask for."""

    def __init__(self, folder: RunFolder, cells: list[Cell]) -> None:
        self.folder, self._cells = folder, cells
        exists = (folder.path / "samples.csv").exists()
        self._record = folder.record() if exists else {"weights": {}}
        self._all = folder.rows() if exists else pd.DataFrame(columns=list(COLUMNS))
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

    def is_current(self, rows: pd.DataFrame, record: dict[str, Any]) -> bool:
        """Whether the folder holds just these rows, all finished and described alike, in the same tables."""
        if len(self._rows) != len(rows) or len(self._all) != len(rows):
            return False
        planned, held = (
            frame[list(DESCRIBING)].astype(DESCRIBING).reset_index(drop=True) for frame in (rows, self._all)
        )
        same_tables = all(record["config"][key] == self._record["config"][key] for key in ("tables", "figures"))
        return same_tables and planned.to_csv() == held.to_csv()

    def write(self, rows: pd.DataFrame, curves: pd.DataFrame, record: dict[str, Any]) -> None:
        """Write a run of all the cells into the folder. Where a row is committed already, that one stays."""
        is_kept = rows.inputs.isin(self._rows.inputs)
        earlier = self._rows.drop_duplicates(["oracle", "inputs"])[["oracle", "inputs", *MEASURED]]
        described = rows[is_kept].drop(columns=MEASURED).reset_index()
        kept = described.merge(earlier, on=["oracle", "inputs"]).set_index("index")
        new = rows[~is_kept]
        joined = pd.concat([part.astype(object) for part in (kept, new)]).sort_index()[list(COLUMNS)]
        points = [curves[curves.key.isin(new.key)], *([self.folder.curves()] if len(kept) else [])]
        every_point = pd.concat([part[POINT].astype(object) for part in points]).drop_duplicates(["key", "step"])
        lines = joined[~joined.oracle.astype(bool)].drop(columns=["psnr", "ssim"]).merge(every_point)
        if len(kept):
            record = self._with_earlier(record, kept)
        # The images stay behind, since they show the data.
        self.folder.write(joined.assign(image="", truth=""), lines[list(CURVE_COLUMNS)], record)

    def _with_earlier(self, record: dict[str, Any], kept: pd.DataFrame) -> dict[str, Any]:
        """The record also describes the kept rows' weights, and the machines that computed them."""
        weights = {name: entry for name, entry in self._record["weights"].items() if name in set(kept.weights)}
        sources = [*self._record["computed_by"], *record["computed_by"]]
        top = max(sources, key=lambda source: source["rows"])
        environment = {name: value for name, value in top.items() if name != "rows"}
        return record | environment | {"weights": record["weights"] | weights, "computed_by": sources}
