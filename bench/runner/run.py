"""`bench.run`: a suite from its name to its tables."""

import math
import time
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from bench.engine import Engine, choose_device
from bench.errors import UsageError
from bench.reporting.figures import write_figures
from bench.reporting.rows import RunFolder
from bench.reporting.spectrum import spectrum_figure
from bench.reporting.write import write_tables
from bench.runner.collect import collect
from bench.runner.keys import Keys
from bench.runner.plan import plan
from bench.runner.provenance import headline, provenance, training_minutes
from bench.runner.store import Store
from bench.runner.suites import load_config
from bench.runner.work import Worker, untrained

LOCAL = Path("results", "local")


def run(
    suite: str | Path,
    *,
    scale: str | None = None,
    out: str | Path | None = None,
    time_limit: float | None = None,
    dry_run: bool = False,
    quiet: bool = False,
    **overrides: Any,
) -> pd.DataFrame:
    """Run a suite, write its files into ``out``, and return the rows of ``samples.csv``.

    Args:
        suite: a name, or the path of a YAML file.
        scale: ``full`` is the default on a GPU, and ``quick`` elsewhere.
        out: by default ``results/local/SUITE``. Finished work is kept, so the same call resumes.
        time_limit: minutes after which no more work starts.
        dry_run: check the input and say what would be trained and computed; returns no rows.
        overrides: any key of docs/suites.md, such as ``methods=["pretrained", "adaptnet"]``.
    """
    if time_limit is not None and not time_limit > 0:
        raise UsageError(f"time limit {time_limit}: pass a positive number of minutes")
    deadline = time.monotonic() + 60 * (time_limit or math.inf)
    say = (lambda line: None) if quiet else (lambda line: print(line, flush=True))
    on_gpu = torch.cuda.is_available() and overrides.get("device") != "cpu"
    config = load_config(suite, scale or ("full" if on_gpu else "quick"), overrides)
    engine, device = Engine(precision=config.precision), choose_device(config.device)
    folder = RunFolder(Path(out) if out else LOCAL / config.suite)
    folder.check_writable()
    store = Store(Path(config.store) if config.store else (folder.path if out else LOCAL) / "store")
    cells, keys = plan(config), Keys(engine, device)
    worker = Worker(store, engine, device, folder.path / "errors.log", deadline, quiet)

    say(headline(config, cells))
    models = untrained(cells) if config.train else []
    for weights in models:
        minutes = training_minutes(weights.recipe, engine, device)  # type: ignore[arg-type]
        say(f"to train: {weights.name}: {weights.record.summary()}; about {minutes:.1f} min")
    if dry_run:
        waiting = sum(len(cell.scans) for cell in cells if cell.weights and not cell.weights.path.exists())
        due = sum(len(job.scans) for job in worker.jobs(cells, keys)) + waiting * config.train
        say(f"to compute: {due} of {sum(len(cell.scans) for cell in cells)} rows")
        return pd.DataFrame()

    folder.path.mkdir(parents=True, exist_ok=True)
    for weights in models:
        worker.train(weights)
    worker.compute(worker.jobs(cells, keys))

    precision = "bf16" if engine.dtype(device) == torch.bfloat16 else "fp32"
    rows, curves = collect(cells, keys, store, worker.failed, precision, folder.path)
    folder.write(rows, curves, provenance(config, cells, device))
    say(write_tables(folder))
    folder.own("images", {Path(name).name for name in (*rows.image.dropna(), *rows.truth.dropna())})
    others, first = {}, cells[0].scans[:2]
    if "spectrum" in config.figures:
        others["spectrum"] = spectrum_figure(first[0].dataset, [scan.image() for scan in first])
    write_figures(folder, config.figures, others)
    if worker.failed:
        say(f"{len(worker.failed)} reconstructions failed; see {worker.log}")
    if left := int((rows.status == "not run").sum() + (rows.status == "no model").sum() * config.train):
        say(f"stopped at the time limit with {left} rows to go; the same command goes on")
    say(f"files: {folder.path}")
    return folder.rows()
