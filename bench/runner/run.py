"""`bench.run`: a suite from its name to its tables."""

import math
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from filelock import FileLock

from bench.atomic import write_text
from bench.engine import Engine, choose_device
from bench.errors import UsageError
from bench.hashing import digest, file_digest
from bench.locations import PACKAGE
from bench.reporting.rows import RunFolder
from bench.reporting.write import write_tables
from bench.runner.collect import collect
from bench.runner.config import Config
from bench.runner.dispatch import Dispatcher
from bench.runner.keys import Keys
from bench.runner.plan import Scan, plan
from bench.runner.provenance import headline, provenance, training_minutes
from bench.runner.store import Store
from bench.runner.suites import load_config
from bench.runner.work import Worker, untrained

LOCAL = Path("results", "local")


def _hardware(config: Config) -> tuple[Engine, torch.device]:
    """Settled here once, so that all workers agree. Slurm's nodes are taken to have GPUs with bf16, unless told not."""
    if config.launcher == "slurm" and config.device in ("auto", "cuda"):
        device, reduced = torch.device("cuda"), config.precision != "fp32"
    else:
        device = choose_device(config.device)
        reduced = Engine(precision=config.precision).dtype(device) == torch.bfloat16
    return Engine(precision="bf16" if reduced else "fp32"), device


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
    on_gpu = overrides.get("device") != "cpu" and (torch.cuda.is_available() or overrides.get("launcher") == "slurm")
    config = load_config(suite, scale or ("full" if on_gpu else "quick"), overrides)
    engine, device = _hardware(config)
    config = config.model_copy(update={"precision": engine.precision})
    folder = RunFolder(Path(out) if out else LOCAL / config.suite)
    folder.check_writable()
    store = Store(Path(config.store) if config.store else (folder.path if out else LOCAL) / "store")
    cells, keys = plan(config), Keys(engine, device)
    worker = Worker(store, engine, device, folder.path / "errors.log", deadline, quiet)
    dispatcher = Dispatcher(config, cells, worker, folder.path)

    say(headline(config, cells))
    models = untrained(cells) if config.train else []
    for weights in models:
        minutes = training_minutes(weights.recipe, choose_device() if config.launcher == "slurm" else device)  # type: ignore[arg-type]
        say(f"to train: {weights.name}: {weights.record.summary()}; about {minutes:.1f} min here")
    if dry_run:
        waiting = sum(len(cell.scans) for cell in cells if cell.weights and not cell.weights.ready)
        due = sum(len(job.scans) for job in worker.missing(cells, keys)) + waiting * config.train
        say(f"to compute: {due} of {sum(len(cell.scans) for cell in cells)} rows")
        return pd.DataFrame()

    folder.path.mkdir(parents=True, exist_ok=True)
    dispatcher.fill(models, keys)

    with FileLock(folder.lock):  # two runs in one folder must not interleave their files
        rows, curves = collect(cells, keys, store, worker.failed, engine.precision, folder.path)
        if worker.died:
            rows["status"] = rows.status.replace(["not run", "no model"], "failed")
        folder.write(rows, curves, provenance(config, cells, device))
        folder.own("images", {Path(name).name for name in (*rows.image.dropna(), *rows.truth.dropna())})
        say(write_tables(folder))
        _draw(folder, config.figures, cells[0].scans[:2])
        rows = folder.rows()
    if failed := int((rows.status == "failed").sum()):
        say(f"{failed} rows failed; see {worker.log}. The same command retries them")
    if left := int((rows.status == "not run").sum() + (rows.status == "no model").sum() * config.train):
        say(f"stopped at the time limit with {left} rows to go; the same command goes on")
    say(f"files: {folder.path}")
    return rows


def _draw(folder: RunFolder, kinds: Sequence[str], first: list[Scan]) -> None:
    """Drawing takes seconds, so is skipped where the same code already drew these very rows."""
    sources = [folder.path / "samples.csv", *sorted(PACKAGE.glob("reporting/*.py"))]
    stamp, state = folder.path / "figures" / ".drawn", digest(kinds, [file_digest(path) for path in sources])
    if stamp.exists() and stamp.read_text() == state and all(path.exists() for path in folder.owned("figures")):
        return
    from bench.reporting.figures import write_figures
    from bench.reporting.spectrum import spectrum_figure

    others = {}
    if "spectrum" in kinds:
        others["spectrum"] = spectrum_figure(first[0].dataset, [scan.image() for scan in first])
    write_figures(folder, kinds, others)
    write_text(stamp, state)
