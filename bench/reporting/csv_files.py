"""CSV files with typed columns, which may have been through a spreadsheet."""

import functools
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from bench.atomic import write_text
from bench.errors import UsageError


def as_text(values: pd.Series) -> pd.Series:
    """Put an apostrophe before what a spreadsheet would run as a formula, or trim. Reading takes one off again."""
    return values.astype("string").fillna("").str.replace(r"^([=+\-@\t\r' ])", r"'\1", regex=True)


def write_csv(path: Path, frame: pd.DataFrame, columns: Mapping[str, str]) -> None:
    frame = frame.assign(**{n: as_text(frame[n]) if t == "str" else frame[n].astype(t) for n, t in columns.items()})
    rounded = frame.round({"psnr": 5, "ssim": 6, "seconds": 4, "sampled": 5})
    write_text(path, rounded.to_csv(index=False, lineterminator="\n"))


def _header(path: Path) -> tuple[list[str], str]:
    """The columns' names, and what separates them: spreadsheets also save with semicolons or tabs."""
    line = path.read_text(encoding="utf-8-sig").lstrip().partition("\n")[0]
    separator = max(",;\t", key=line.count)
    return [name.strip(' "').lower() for name in line.split(separator)], separator


def _first_fault(cells: pd.DataFrame, columns: Mapping[str, str]) -> str | None:
    """Where the first of ``cells``, which are all text, is not of its column's type."""
    for name in (name for name in cells if columns.get(name, "str") != "str"):
        values = cells[name].str.strip()
        if columns[name] == "bool":
            wanted, valid = "True or False", values.str.lower().isin(["true", "false"])
        else:
            wanted, valid = "a plain number", pd.to_numeric(values, errors="coerce").notna() | (values == "")
        if (wrong := ~valid & (cells != "").any(axis=1)).any():
            return f"row {wrong.idxmax() + 1} has {name}={values[wrong.idxmax()]!r}, which is not {wanted}"
    return None


def _read_typed(path: Path, columns: Mapping[str, str], optional: Collection[str]) -> pd.DataFrame:
    names, separator = _header(path)
    if missing := [name for name in columns if name not in names and name not in optional]:
        raise ValueError(f"it lacks the column {missing[0]!r}; its first line must be the comma-separated header")
    read = functools.partial(
        pd.read_csv, path, sep=separator, header=0, names=names, skipinitialspace=True, keep_default_na=False
    )
    types = {name: dtype for name, dtype in columns.items() if name in names}
    blanks = {name: [""] for name, dtype in types.items() if dtype != "str"}
    try:
        frame = read(dtype={name: "boolean" if t == "bool" else t for name, t in types.items()}, na_values=blanks)
        filled = frame[list(blanks)].notna().any(axis=1)  # a spreadsheet's empty row is a line of separators
        filled[~filled] = (frame.loc[~filled].drop(columns=list(blanks)).fillna("") != "").any(axis=1)
        return frame[filled].reset_index(drop=True).astype(types)
    except (TypeError, ValueError) as error:
        raise ValueError(_first_fault(read(dtype=str).fillna(""), columns) or error) from None


def read_csv(path: Path, columns: Mapping[str, str], optional: Mapping[str, Any] | None = None) -> pd.DataFrame:
    """``columns`` gives the types, and ``optional`` what stands in for each column that the file may lack."""
    optional = optional or {}
    try:
        frame = _read_typed(path, columns, optional)
    except (OSError, ValueError) as error:
        raise UsageError(f"{path} cannot be read: {error}") from None
    absent = {name: pd.Series(optional[name], frame.index, t) for name, t in columns.items() if name not in frame}
    text = {name: frame[name].str.removeprefix("'") for name, t in columns.items() if t == "str" and name in frame}
    return frame.assign(**absent, **text)
