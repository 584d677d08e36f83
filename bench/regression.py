"""The PSNR regression check."""

import os
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

import pandas as pd

from bench.locations import bundled
from bench.reporting.csv_files import read_csv, write_csv
from bench.runner.run import run

TOLERANCE = (
    0.03  # dB. Instruction sets and thread counts move these cases by far less; docs/development.md has figures.
)
CASE = ["part", "method", "label", "sample"]
COLUMNS = {**dict.fromkeys(CASE, "str"), "psnr": "float64"}


def baseline_path() -> Path:
    return bundled("results") / "baseline.csv"


def measure(**overrides: Any) -> pd.DataFrame:
    """Run ``results/check.yaml`` afresh, in fp32 on the CPU. Its models are trained anew, in a cache of their own."""
    with tempfile.TemporaryDirectory() as out, mock.patch.dict(os.environ, BENCH_CACHE=out):
        rows = run(bundled("results") / "check.yaml", scale="quick", out=out, quiet=True, **overrides)
        if (log := Path(out, "errors.log")).exists():
            print(log.read_text(encoding="utf-8"))
    return rows[list(COLUMNS)]


def compare(measured: pd.DataFrame) -> pd.DataFrame:
    """Each case beside the baseline. One that failed, or that either side lacks, is not ``ok``."""
    baseline = read_csv(baseline_path(), COLUMNS).rename(columns={"psnr": "baseline"})
    both = baseline.merge(measured, "outer", CASE)
    return both.assign(drift=both.psnr - both.baseline, ok=(both.psnr - both.baseline).abs() <= TOLERANCE)


def update(measured: pd.DataFrame) -> None:
    write_csv(baseline_path(), measured, COLUMNS)
