"""`bench.tune`: rounds of one trial for each method, as an ordinary run on the validation split."""

import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from bench.choices import Choice, check_choices, write_choices
from bench.deadlines import deadline_after
from bench.errors import UsageError
from bench.progress import printer
from bench.registry import method_class
from bench.reporting.captions import data_and_scans
from bench.reporting.names import named
from bench.reporting.rows import RunFolder
from bench.runner.config import TRIALS, Config, Entry
from bench.runner.plan import grids_of
from bench.runner.run import LOCAL, Run, configure
from bench.tuning.search import Point, Search

FEWEST_TRIALS = 8
FIXED = {"split": "validation", "protocols": ["single"]}


def trial_config(suite: str | Path, scale: str, overrides: Mapping[str, Any]) -> Config:
    """The suite on its validation images, with all its methods."""
    for key in FIXED.keys() & overrides.keys():
        raise UsageError(f"tuning always uses {key}={FIXED[key]}; leave {key} out")
    config = configure(suite, scale, {**overrides, **FIXED})
    return config.model_copy(update={"parts": grids_of(config), "tables": {}, "title": TRIALS, "figures": []})


def searches_of(config: Config) -> dict[str, Search]:
    """An option that the user sets with ``method.NAME.KEY`` is not searched."""
    spaces = {
        entry.name: {
            key: values
            for key, values in method_class(entry.name).search_space.items()
            if key not in grid.method.get(entry.name, {})
        }
        for grid in config.parts.values()
        for entry in grid.methods
    }
    if not any(spaces.values()):
        raise UsageError(f"there is nothing to tune: none of {', '.join(spaces)} has a search_space left")
    return {name: Search(space) for name, space in spaces.items() if space}


def _with_trials(config: Config, trials: list[Entry]) -> Config:
    """Each part gets the trials of the methods that it lists, with the weights and the groups that it gives them."""
    parts = {}
    for part, grid in config.parts.items():
        kept = {entry.name: entry.model_dump(include={"weights", "group_by"}) for entry in reversed(grid.methods)}
        if entries := [trial.model_copy(update=kept[trial.name]) for trial in trials if trial.name in kept]:
            parts[part] = grid.model_copy(update={"methods": entries})
    return config.model_copy(update={"parts": parts, "add_plugins": False})


def _score(rows: pd.DataFrame, trial: Entry) -> float:
    """Mean PSNR. A trial that fails on any image loses to every other."""
    own = rows[rows.method == trial.name]
    own = own[[trial.options.items() <= json.loads(options).items() for options in own.options]]
    return round(float(own.psnr.mean()), 3) if (own.status == "ok").all() else -math.inf


def _choice(search: Search, rows: pd.DataFrame, folder: RunFolder) -> Choice:
    if search.scores[search.best] == -math.inf:
        raise UsageError(f"every trial of {rows.method.iloc[0]} failed or lacks its model; see {folder.path}")
    rows = named(rows)
    settings = dict.fromkeys(
        f"{r.dataset}, {r.sampling} {r.level}, noise {r.noise}, {r.backbone}" for r in rows.itertuples()
    )
    return Choice(
        chosen=search.options(search.best),
        tuned_on=f"{data_and_scans(rows, folder.record())}. Settings: {'; '.join(settings)}",
        steps=int(rows.steps.max()),
        search_space=search.space,
        trials=[
            search.options(point) | {"psnr": score if score > -math.inf else None}
            for point, score in search.scores.items()
        ],
    )


def choose(
    config: Config,
    searches: Mapping[str, Search],
    folder: RunFolder,
    trials: int,
    deadline: float,
    say: Callable[[str], None],
) -> dict[str, Choice]:
    """Run the trials of ``searches`` in ``folder``. There is no choice if ``deadline`` passes first."""
    if trials < FEWEST_TRIALS:
        raise UsageError(f"trials={trials}: a fair search has at least {FEWEST_TRIALS}")
    tried: list[Entry] = []
    for number in range(1, trials + 1):
        points: dict[str, Point] = {name: p for name, s in searches.items() if (p := s.propose()) is not None}
        if not points:
            break
        new = [Entry(name=name, options=searches[name].options(point)) for name, point in points.items()]
        tried += new
        rows = Run(_with_trials(config, tried), folder, folder.path / "store", deadline, quiet=True).finish()
        if Run.unfinished(rows, config):
            say(f"stopped at the time limit in trial {number} of {trials}; the same command goes on")
            return {}
        for trial in new:
            searches[trial.name].record(points[trial.name], score := _score(rows, trial))
            say(f"trial {number} of {trials}: {trial.name} {trial.options}: {score:.3f} dB")
    return {name: _choice(search, rows[rows.method == name], folder) for name, search in searches.items()}


def tune(
    suite: str | Path,
    *,
    scale: str = "full",
    out: str | Path | None = None,
    trials: int = FEWEST_TRIALS,
    time_limit: float | None = None,
    quiet: bool = False,
    **overrides: Any,
) -> dict[str, dict[str, Any]]:
    """Give each method of a suite ``trials`` trials, write ``out/tuned.yaml``, and return the chosen options.

    A method gets one setting for all the suite's cells. The other arguments are those of `bench.run`; if the time limit
    passes first, nothing is chosen, and the same call goes on.
    """
    deadline, say, config = deadline_after(time_limit), printer(quiet), trial_config(suite, scale, overrides)
    folder, searches = RunFolder(Path(out) if out else LOCAL / f"{config.suite}_tuning"), searches_of(config)
    file = folder.path / "tuned.yaml"
    check_choices(file, searches)
    choices = choose(config, searches, folder, trials, deadline, say)
    if not choices:
        return {}
    write_choices(file, choices)
    for name, choice in choices.items():
        say(f"chosen: {name} {choice.chosen}")
    say(f"to use them, pass tuned={file} to run")
    return {name: choice.chosen for name, choice in choices.items()}
