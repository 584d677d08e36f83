"""A run as tables, figures and the report page show it. People share those, so they hold no path of the user's."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from bench.errors import unknown
from bench.private_paths import last_part
from bench.recipe import OWN_DATA, Recipe, built_in_name
from bench.reporting.rows import RunFolder

OWN_TITLE = "the user's own images"  # the title of a data set that is a file or a folder
HASHED_NAME = re.compile(r"own-[0-9a-f]+")


def _renaming(names: Iterable[str], shorten: Callable[[str], str]) -> dict[str, str]:
    """The names that ``shorten`` changes. Those that would then read alike are numbered."""
    short = {name: shorten(name) for name in sorted(set(names))}
    totals, numbers = Counter(short.values()), Counter[str]()
    renamed = {}
    for name, shown in short.items():
        if shown != name:
            numbers[shown] += 1
            renamed[name] = shown if totals[shown] == 1 else f"{shown} ({numbers[shown]})"
    return renamed


def _weights_entry(entry: dict[str, Any]) -> dict[str, Any]:
    """Release 0.2.0 put the user's folder and the path of the start into a summary."""
    recipe = entry.get("recipe")
    if not recipe or isinstance(recipe["dataset"], list):  # lists came after that release
        return entry
    if built_in_name(recipe["dataset"]) and not recipe["start"]:
        return entry
    return entry | {"summary": Recipe(**recipe).summary(entry.get("images"))}


class SharedRun(RunFolder):
    """Masks and models go by their files' last names. A data set that is named after a folder loses its name."""

    @functools.cached_property
    def _stored_rows(self) -> pd.DataFrame:
        """A mistyped data set would split a cell's images in silence."""
        rows, known = super().rows(), super().record()["datasets"]
        if (strange := ~rows.dataset.isin(known)).any():
            raise unknown(
                f"data set in row {strange.idxmax() + 1} of samples.csv:", rows.dataset[strange].iloc[0], known
            )
        return rows

    @functools.cached_property
    def _renamings(self) -> dict[str, dict[str, str]]:
        rows, record = self._stored_rows, super().record()
        own = [name for name, entry in record["datasets"].items() if entry.get("title") == OWN_TITLE]

        def without_paths(label: str) -> str:
            for path in sorted(record.get("files", ()), key=len, reverse=True):
                label = label.replace(path, Path(path).name)
            return unicodedata.normalize("NFC", label)

        models = _renaming([*rows.backbone.unique(), *rows.weights.unique(), *record["weights"]], last_part)
        return {
            "dataset": _renaming(own, lambda name: name if HASHED_NAME.fullmatch(name) else OWN_DATA),
            "mask": _renaming(rows["mask"].unique(), last_part),
            "label": _renaming(rows.label.unique(), without_paths),
            "backbone": models,
            "weights": models,
        }

    def _renamed(self, frame: pd.DataFrame) -> pd.DataFrame:
        changed = {column: names for column, names in self._renamings.items() if names and column in frame}
        return frame.assign(**{column: frame[column].replace(names) for column, names in changed.items()})

    def rows(self) -> pd.DataFrame:
        return self._renamed(self._stored_rows)

    def curves(self) -> pd.DataFrame:
        return self._renamed(super().curves())

    def record(self) -> dict[str, Any]:
        """Its ``config`` is as stored, and is not for showing."""
        record = super().record()
        datasets, models = self._renamings["dataset"], self._renamings["weights"]
        return record | {
            "datasets": {datasets.get(name, name): entry for name, entry in record["datasets"].items()},
            "weights": {models.get(name, name): _weights_entry(entry) for name, entry in record["weights"].items()},
        }
