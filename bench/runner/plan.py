"""The cells of a run. Planning checks all input, so that no mistake surfaces after work has begun."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bench import limits
from bench.data.datasets import Dataset, Sample, open_dataset
from bench.errors import UsageError
from bench.hashing import array_digest, derive_seed
from bench.models.loading import ARCHITECTURES, load_model
from bench.registry import installed_methods, load_file, method_class
from bench.reporting.statistics import CONTROL
from bench.runner.acquisitions import Acquisition, acquisitions_of
from bench.runner.columns import Column, columns_of
from bench.runner.config import Config, Entry, Grid
from bench.runner.leaks import refuse_seen_images
from bench.runner.weights import Weights, WeightsFinder


@dataclass(frozen=True)
class Truth:
    """A clean image, read again whenever it is needed."""

    dataset: Dataset
    sample: Sample
    size: tuple[int, int]
    sha256: str

    def image(self) -> np.ndarray:
        image = self.dataset.image(self.sample, self.size)
        if array_digest(image) != self.sha256:
            raise UsageError(f"{self.sample.path} changed during the run; run the same command again")
        return image

    def seed(self, seed: int) -> int:
        """The same for every method, so that all get the same measurement."""
        return derive_seed(self.dataset.name, self.sample.name, seed)


@dataclass(frozen=True)
class Cell:
    """One method on one acquisition, for some images."""

    part: str
    grid: Grid
    acquisition: Acquisition
    backbone: str
    column: Column
    weights: Weights | None
    protocol: str
    seed: int
    truths: list[Truth]

    @property
    def steps(self) -> int:
        return self.column.method.planned_steps(self.protocol == "redrawn")

    @property
    def ready(self) -> bool:
        """Whether it has the weights that it needs."""
        return self.weights is None or self.weights.ready

    def cost(self, truths: list[Truth]) -> float:
        """Pixels times network passes, roughly."""
        return sum(math.prod(truth.size) for truth in truths) * (4 * self.steps + 2)


def _truths(dataset: Dataset, grid: Grid) -> list[Truth]:
    if size := grid.size or dataset.card.size:
        limits.check_size(size, dataset.name)
    samples = dataset.samples(grid.split, grid.samples)
    limits.check(len(samples) * grid.cell_count() // len(grid.datasets), limits.MOST_ROWS, f"rows of {dataset.name}")
    truths = []
    for sample in samples:
        image = dataset.image(sample, grid.size)
        limits.check_size(image.shape, sample.path)
        if grid.physics == "ct":
            limits.check_scan(image.shape, views=max(grid.views))
        else:
            limits.check_scan(image.shape, coils=grid.coils)
        truths.append(Truth(dataset, sample, image.shape, array_digest(image)))
    return truths


def _weights(column: Column, backbone: str, grid: Grid, finder: WeightsFinder) -> Weights | None:
    method = column.method
    if method.needs is None:
        return None
    weights = finder.find(column.entry.weights or (grid.denoiser if method.needs == "denoiser" else backbone), grid)
    changes = method.own_training()
    if changes and ("architecture" in changes or weights.record.architecture == "unrolled"):
        training = grid.training | getattr(method, "training", {})  # the method's own option has the last word
        weights = finder.for_method(weights, changes, grid.model_copy(update={"training": training}), method.name)
    if (role := ARCHITECTURES[weights.record.architecture].role) != method.needs:
        raise UsageError(f"{method.name} needs a {method.needs}, and {weights.name} is a {role}")
    return weights


def _cells(part: str, grid: Grid, finder: WeightsFinder) -> Iterator[Cell]:
    columns, acquisitions = columns_of(grid), acquisitions_of(grid)
    datasets = [open_dataset(spec) for spec in grid.datasets]
    if len({dataset.name for dataset in datasets}) < len(datasets):
        raise UsageError(f"two of the data sets {grid.datasets} have the same name; rename a folder")
    for backbone in grid.backbones:
        finder.find(backbone, grid)
    weights = {(name, c.label): _weights(c, name, grid, finder) for name in grid.backbones for c in columns}
    for dataset in datasets:
        truths = _truths(dataset, grid)
        refuse_seen_images(dataset, [truth.sample for truth in truths], filter(None, weights.values()))
        for acquisition, size in itertools.product(acquisitions, {truth.size for truth in truths}):
            acquisition.physics(size, [0])
        for protocol, backbone, acquisition, column, seed in itertools.product(
            grid.protocols, grid.backbones, acquisitions, columns, grid.seeds
        ):
            if protocol == "single" or column.method.redraws:
                chosen = weights[backbone, column.label]
                shown = backbone if column.method.needs != "denoiser" else chosen.name  # type: ignore[union-attr]
                yield Cell(part, grid, acquisition, shown, column, chosen, protocol, seed, truths)


def _completed(grid: Grid, outside: list[str]) -> Grid:
    """With the ``outside`` methods that fit its physics; redrawn rows also get the frozen model as their control."""
    listed = {entry.name for entry in grid.methods}
    before = [CONTROL] if "redrawn" in grid.protocols and CONTROL not in listed else []
    after = [name for name in outside if name not in listed and grid.physics in method_class(name).modalities]
    entries = [*(Entry(name=name) for name in before), *grid.methods, *(Entry(name=name) for name in after)]
    return grid.model_copy(update={"methods": entries})


def _named_apart(cells: list[Cell]) -> list[Cell]:
    """Weights that a method trains by several recipes get a name for each, so that captions describe each truly."""
    own = {
        (cell.weights.name, cell.weights.path) for cell in cells if cell.weights and cell.weights.name != cell.backbone
    }
    counts = Counter(name for name, _ in own)
    return [
        replace(cell, weights=replace(w, name=f"{w.name}_{w.path.stem[:6]}"))
        if (w := cell.weights) and counts[w.name] > 1
        else cell
        for cell in cells
    ]


def grids_of(config: Config) -> dict[str, Grid]:
    """The parts with all their methods, once the plugins are loaded."""
    from_files = [name for plugin in config.plugins for name in load_file(Path(plugin))]
    outside = [*from_files, *installed_methods()] if config.add_plugins else []
    return {part: _completed(grid, outside) for part, grid in config.parts.items()}


def plan(config: Config) -> list[Cell]:
    grids, finder = grids_of(config), WeightsFinder()
    limits.check(sum(grid.cell_count() for grid in grids.values()), limits.MOST_CELLS, "cells in the sweep")
    cells = [cell for part, grid in grids.items() for cell in _cells(part, grid, finder)]
    for path in {cell.weights.path for cell in cells if cell.weights and not cell.weights.recipe}:
        load_model(path)
    return _named_apart(cells)
