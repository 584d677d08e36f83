"""The cells of a run. Planning checks all input, so that no mistake surfaces after work has begun."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import torch

from bench import limits
from bench.data.datasets import open_dataset
from bench.engine import Engine
from bench.errors import UsageError
from bench.models.loading import ARCHITECTURES
from bench.registry import installed_methods, load_file, method_class
from bench.reporting.statistics import CONTROL
from bench.runner.acquisitions import acquisitions_of
from bench.runner.cells import Cell
from bench.runner.columns import Column, columns_of
from bench.runner.config import Config, Entry, Grid
from bench.runner.leaks import refuse_seen_images
from bench.runner.truths import truths_of
from bench.runner.weights import OwnWeights, Weights, WeightsFinder

NO_BACKBONE = "none"
OWN_BACKBONE = "pass your own, as in backbones=[my_net.py:build] (docs/suites.md)"


def _refuse_on_measured_kspace(weights: Weights, grid: Grid) -> None:
    if not grid.is_raw or isinstance(weights, OwnWeights):
        return
    if not ARCHITECTURES[weights.record.architecture].takes_complex_images:
        raise UsageError(
            f"{weights.name} takes real images of one channel, and measured k-space needs a network for complex images "
            f"of two; use general, or {OWN_BACKBONE}"
        )


def _weights(column: Column, backbone: Weights | None, grid: Grid, finder: WeightsFinder) -> Weights | None:
    method = column.method
    if method.needs is None:
        return None
    named = column.entry.weights or (grid.denoiser if method.needs == "denoiser" else None)
    weights = finder.named_by_user(named, grid) if named else backbone
    assert weights, "grids_of leaves out the methods that lack a backbone"
    _refuse_on_measured_kspace(weights, grid)
    changes = method.own_training()
    if changes and ("architecture" in changes or weights.role == "backbone"):
        training = grid.training | getattr(method, "training", {})  # the method's own option has the last word
        weights = finder.for_method(weights, changes, grid.model_copy(update={"training": training}), method.name)
    if weights.role != method.needs:
        raise UsageError(f"{method.name} needs a {method.needs}, and {weights.name} is a {weights.role}")
    return weights


def _networks(grid: Grid, finder: WeightsFinder) -> list[list[tuple[Column, str, Weights | None]]]:
    """For each backbone and each column: the name that its rows show as their backbone, and its weights."""
    columns = columns_of(grid)
    backbones = [finder.named_by_user(backbone, grid) for backbone in grid.backbones]
    _refuse_namesakes(backbones)

    def network(column: Column, backbone: Weights | None) -> tuple[Column, str, Weights | None]:
        weights = _weights(column, backbone, grid, finder)
        shown = weights if column.method.needs == "denoiser" else backbone
        return column, shown.name if shown else NO_BACKBONE, weights

    if not backbones:
        return [[network(column, None) for column in columns]]
    return [[network(column, backbone) for column in columns] for backbone in backbones]


def _cells(part: str, grid: Grid, finder: WeightsFinder) -> Iterator[Cell]:
    networks, acquisitions = _networks(grid, finder), acquisitions_of(grid)
    used = [weights for of_backbone in networks for _, _, weights in of_backbone if weights]
    datasets = [open_dataset(spec, raw=grid.is_raw) for spec in grid.datasets]
    if len({dataset.name for dataset in datasets}) < len(datasets):
        raise UsageError(f"two of the data sets {grid.datasets} have the same name; rename a folder")
    for dataset in datasets:
        truths = truths_of(dataset, grid)
        refuse_seen_images(dataset, [truth.sample for truth in truths], used)
        for acquisition in acquisitions:
            acquisition.check(truths, grid.seeds)
        for protocol, of_backbone, acquisition in itertools.product(grid.protocols, networks, acquisitions):
            for (column, backbone, weights), seed in itertools.product(of_backbone, grid.seeds):
                if protocol == "single" or column.method.redraws:
                    own = acquisition.for_method(column.method)
                    yield Cell(part, grid, own, backbone, column, weights, protocol, seed, truths)


def _refuse_namesakes(networks: Sequence[Weights]) -> None:
    """Tables tell networks apart by name, and two networks of the user's own code can have the same."""
    own = {weights.name: weights.identity for weights in networks if isinstance(weights, OwnWeights)}
    for weights in networks:
        if own.get(weights.name, weights.identity) != weights.identity:
            raise UsageError(f"two networks are called {weights.name}; label each, as in {{_target_: ..., label: A}}")


def _lacks_backbone(entry: Entry, grid: Grid) -> bool:
    needs_one = method_class(entry.name).needs not in (None, "denoiser")
    return needs_one and not grid.backbones and not entry.weights


def without_backbone(config: Config) -> list[str]:
    """The methods that are left out because the suite names no backbone."""
    names = [entry.name for grid in config.parts.values() for entry in grid.methods if _lacks_backbone(entry, grid)]
    return list(dict.fromkeys(names))


def _not_installed(name: str) -> str:
    return f"{name} needs the program {method_class(name).program}, which is not installed"


def without_program(config: Config) -> list[str]:
    """A line for each method that is left out because its program is missing."""
    names = dict.fromkeys(entry.name for grid in config.parts.values() for entry in grid.methods)
    return [f"left out: {_not_installed(name)}" for name in names if method_class(name).lacks_program()]


def _completed(grid: Grid, outside: list[str]) -> Grid:
    """With the ``outside`` methods that fit its physics; redrawn rows also get the frozen model as their control."""
    listed = {entry.name for entry in grid.methods}
    before = [CONTROL] if "redrawn" in grid.protocols and CONTROL not in listed else []
    after = [name for name in outside if name not in listed and grid.physics in method_class(name).modalities]
    entries = [*(Entry(name=name) for name in before), *grid.methods, *(Entry(name=name) for name in after)]
    installed = [entry for entry in entries if not method_class(entry.name).lacks_program()]
    if not installed:
        raise UsageError(_not_installed(entries[0].name))
    runnable = [entry for entry in installed if not _lacks_backbone(entry, grid)]
    if not runnable:
        raise UsageError(f"{installed[0].name} needs a backbone, and the suite names none; {OWN_BACKBONE}")
    return grid.model_copy(update={"methods": runnable})


def _named_apart(cells: list[Cell]) -> list[Cell]:
    """Weights that a method trains by several recipes get a name for each, so that captions describe each truly."""
    paths = defaultdict(set)
    for cell in cells:
        if cell.weights and cell.weights.name != cell.backbone:
            paths[cell.weights.name].add(cell.weights.path)

    def renamed(cell: Cell) -> Cell:
        weights = cell.weights
        if weights is None or len(paths[weights.name]) <= 1:
            return cell
        return replace(cell, weights=replace(weights, name=f"{weights.name}_{weights.path.stem[:6]}"))

    return [renamed(cell) for cell in cells]


def grids_of(config: Config) -> dict[str, Grid]:
    """The parts with all their methods, once the plugins are loaded."""
    from_files = [name for plugin in config.plugins for name in load_file(Path(plugin))]
    outside = [*from_files, *installed_methods()] if config.add_plugins else []
    return {part: _completed(grid, outside) for part, grid in config.parts.items()}


def plan(config: Config) -> list[Cell]:
    grids, finder = grids_of(config), WeightsFinder()
    limits.check(sum(grid.cell_count() for grid in grids.values()), limits.MOST_CELLS, "cells in the sweep")
    cells = [cell for part, grid in grids.items() for cell in _cells(part, grid, finder)]
    if not any(cell.truths for cell in cells):
        raise UsageError("the key scans leaves no scan of these data sets; pass scans=all")
    cells = [cell for cell in cells if cell.truths]
    used = list(dict.fromkeys(cell.weights for cell in cells if cell.weights))
    _refuse_namesakes(used)
    for weights in used:
        if not weights.recipe:
            weights.load(Engine(), torch.device("cpu"))  # a damaged file is refused now
    return _named_apart(cells)
