"""The file of claims: each is a comparison of rows."""

import json
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from pydantic import AfterValidator, BeforeValidator, Field

from bench.errors import Settings, UsageError, validated
from bench.locations import bundled
from bench.reporting.rows import COLUMNS
from bench.yaml_files import read_yaml


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _column(name: str) -> str:
    if name == "step":
        raise ValueError(
            "a point on a curve is not a method's answer; run a column with that many steps, "
            "and select it with options: {steps: N}"
        )
    if name not in COLUMNS:
        raise ValueError("rows have no such column")
    return name


def _checked(selector: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(selector.get("options", {}), dict):
        raise ValueError("options takes a mapping")
    for name, wanted in selector.items():
        if COLUMNS.get(name, "str") != "str" and any(isinstance(value, str) for value in _as_list(wanted)):
            raise ValueError(f"{name} does not hold text")
    return selector


Column = Annotated[str, AfterValidator(_column)]
Selector = Annotated[dict[Column, Any], AfterValidator(_checked)]


class Claim(Settings):
    """On the rows that match any of ``where``, ``subject`` is ``at_least`` dB above every one of ``rivals``.

    A selector maps columns to a value or a list of them; ``options`` maps to some of the method's options.
    Settings are pooled, except that the claim must hold for ``each`` value of these columns.
    ``data`` is the paper's data set; any other is named as a stand-in. ``note`` is shown with the verdict.
    """

    text: str
    source: str = ""
    data: str = ""
    note: str = ""
    suites: Annotated[list[str], BeforeValidator(_as_list), Field(min_length=1)]
    where: Annotated[list[Selector], BeforeValidator(_as_list), Field(min_length=1)] = [{}]
    subject: Selector
    rivals: Annotated[list[Selector], BeforeValidator(_as_list), Field(min_length=1)]
    at_least: float = 0
    each: Annotated[list[Column], BeforeValidator(_as_list)] = []


def read_claims(path: Path | None = None) -> dict[str, Claim]:
    """Those in ``path``, or else both papers'."""
    path = path or bundled("results") / "claims.yaml"
    entries = read_yaml(path)
    if not entries or not all(isinstance(entry, dict) for entry in entries.values()):
        raise UsageError(f"{path}: expected each claim's name, and under it text, suites, subject and rivals")
    return {name: validated(Claim, entry, f"{path}, {name}") for name, entry in entries.items()}


def matches(rows: pd.DataFrame, selector: Selector) -> pd.Series:
    chosen = pd.Series(True, rows.index)
    for name, wanted in selector.items():
        if name == "options":
            fitting = [text for text in rows.options.unique() if wanted.items() <= json.loads(text).items()]
            chosen &= rows.options.isin(fitting)
        else:
            chosen &= rows[name].isin(_as_list(wanted))
    return chosen


def asks_for_steps(selector: Selector) -> bool:
    """Whether it names a count of steps, so that its rows are meant to have that many."""
    return "steps" in selector or "steps" in selector.get("options", {})
