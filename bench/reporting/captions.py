"""Captions: which data, size and steps a table came from. They are made from its rows, so hold for any override."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from bench.reporting.conventions import CONVENTION_NAMES, METRICS, unit_of
from bench.reporting.layout import Layout
from bench.reporting.names import counted, in_words, span

MOST_SIZES, MOST_NOISE_LEVELS = 2, 3  # that are named one by one
QUARTERS = "cut to the top left quarter,"
SETTING = ["part", "mask", "ratio", "noise", "views", "coils"]


def sizes_in_words(sizes: Iterable[str]) -> str:
    """Such as ``96x80``, or ``5 sizes from 96x80 to 320x320``."""
    rising = sorted(set(sizes), key=lambda size: (math.prod(map(int, re.findall(r"\d+", size))), size))
    if len(rising) <= MOST_SIZES:
        return in_words(rising, "or")
    return f"{len(rising)} sizes from {rising[0]} to {rising[-1]}"


def steps_in_words(labels_and_steps: Iterable[tuple[str, int]]) -> str:
    """One count, a count with its one exception, or a range. Methods that take no steps do not count."""
    pairs = [(label, steps) for label, steps in dict.fromkeys(labels_and_steps) if steps > 0]
    if not pairs:
        return "no adaptation steps"
    frequency = Counter(steps for _, steps in reversed(pairs))  # suites list the adaptation methods last
    usual = frequency.most_common(1)[0][0]
    exceptions = [(label, steps) for label, steps in pairs if steps != usual]
    if not exceptions:
        return counted(usual, "step")
    label, steps = exceptions[0]
    if len(exceptions) == 1 and (label, usual) not in pairs:
        return f"{counted(usual, 'step')} ({label}: {steps})"
    return f"{span(frequency)} steps"


def _quartered_parts(record: Mapping[str, Any]) -> set[str]:
    """The parts that were run with ``quarter: true``, also in the runs that were merged into this one."""
    own = {name for name, grid in record["config"]["parts"].items() if grid.get("quarter")}
    return own.union(*map(_quartered_parts, record.get("merged", ())))


def _source(name: str, record: Mapping[str, Any]) -> str:
    entry = record["datasets"].get(name, {})
    if entry.get("stands_in_for"):
        name += f" (a stand-in for {entry['stands_in_for']})"
    if entry.get("magnitudes"):
        name += " (magnitudes taken from its k-space, then scanned in simulation)"
    return name


def _how_many(rows: pd.DataFrame) -> str:
    """How many images of one data set stand behind a cell; or in all, if each setting has as many but other ones."""
    counts = rows.groupby(SETTING, dropna=False)["sample"].nunique()
    noun = f"{in_words(rows.split.unique(), 'or')} {unit_of(rows)}"
    images = counted(rows["sample"].nunique(), noun) if counts.nunique() == 1 else f"{span(counts)} {noun}s"
    if unit_of(rows) == "volume":
        images += f" ({counted(rows.drop_duplicates('sample').slices.sum(), 'slice')})"
    return images


def _data(rows: pd.DataFrame, record: Mapping[str, Any]) -> str:
    """Data sets with as many images of the same size share a phrase."""
    sources = defaultdict(list)
    is_quarter = rows.part.isin(_quartered_parts(record))
    for (name, quartered), own in rows.groupby([rows.dataset, is_quarter], sort=False):
        size = f"at {sizes_in_words(own['size'].unique())}"
        sources[_how_many(own), f"{QUARTERS} {size}" if quartered else size].append(_source(name, record))
    phrases = []
    for (images, size), names in sources.items():
        of = "of" if len(names) == 1 else "each of"
        phrases.append(f"{images} {of} {in_words(names)} {size}")
    return "; ".join(phrases)


def _simulated_noise(rows: pd.DataFrame) -> str:
    levels = sorted(rows.noise.unique(), key=float)
    if levels == ["0"]:
        return "no noise"
    sigma = in_words(levels, "or") if len(levels) <= MOST_NOISE_LEVELS else f"{levels[0]} to {levels[-1]}"
    return f"{in_words(rows.noise_model.unique(), 'or')} noise of {sigma}"


def data_and_scans(rows: pd.DataFrame, record: Mapping[str, Any]) -> str:
    """The images, seeds, steps and noise of `named` rows."""
    phrases = [_data(rows, record)]
    if rows.seed.nunique() > 1:
        phrases.append(f"{rows.seed.nunique()} seeds")
    done = rows.loc[rows.status == "ok", ["label", "steps"]].drop_duplicates()
    phrases.append(steps_in_words(done.itertuples(index=False, name=None)) if len(done) else "nothing computed yet")
    is_raw = rows.noise_model == "measured"
    simulated = rows[(rows.physics == "mri") & ~is_raw]
    if len(simulated):
        phrases.append(_simulated_noise(simulated))
    if is_raw.any():
        phrases.append("complex k-space with its own noise, undersampled afterwards")
    if "convention" in rows:
        phrases.append(CONVENTION_NAMES[rows.convention.iloc[0]])
    return "; ".join(phrases)


def caption(layout: Layout, rows: pd.DataFrame, record: Mapping[str, Any]) -> str:
    """For the `named` rows of one table, all of one protocol."""
    phrases = [data_and_scans(rows, record)]
    backbones = rows.backbone[rows.weights == rows.backbone].unique()
    if len(backbones) == 1:
        phrases.append(f"backbone {backbones[0]}")
    if (rows.protocol == "single").all():
        phrases.append("one measurement an image")
    else:
        phrases.append("protocol redrawn, which does not rank methods")
    metrics = "/".join(METRICS[name].heading for name in layout.shown_metrics)
    statistic = "Mean ± standard deviation of" if layout.sd else "Mean"
    sentence = f"{statistic} {metrics} over {'; '.join(phrases)}."
    title = layout.caption.strip()
    if title and not title.endswith((".", "?", "!", ":")):
        title += "."
    return f"{title} {sentence}" if title else sentence
