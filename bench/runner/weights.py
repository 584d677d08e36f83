"""Which weights a cell uses: a file that exists, or a recipe whose result is cached."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.data.datasets import open_dataset
from bench.data.folders import sources_under
from bench.errors import UsageError, validated
from bench.hashing import digest, file_digest
from bench.locations import cache
from bench.models.checkpoint import Record, read_record
from bench.models.zoo import model_path, shipped_models
from bench.runner.config import Grid
from bench.training.batches import check_recipe
from bench.training.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Weights:
    """``path`` holds them, or will once ``recipe`` has been trained from ``start``."""

    name: str
    path: Path
    recipe: Recipe | None = None
    start: "Weights | None" = None

    @property
    def ready(self) -> bool:
        """Whether the file is there and whole. A cached one that is damaged is trained again."""
        try:
            read_record(self.path)
        except UsageError:
            return False
        return True

    @property
    def record(self) -> Record:
        if self.recipe and not self.ready:
            return Record(architecture=self.recipe.architecture, shape=self.recipe.shape, recipe=self.recipe)
        return read_record(self.path)

    @property
    def lineage(self) -> list["Weights"]:
        """These weights, after those that they start from."""
        return [*(self.start.lineage if self.start else []), self]


def _to_train(name: str, values: Mapping[str, Any], grid: Grid) -> Weights:
    """The cache is keyed by the recipe and what it starts from, not by the code, so a refactoring discards nothing."""
    recipe = validated(Recipe, {**values, **grid.training}, f"the recipe of {name}")
    check_recipe(recipe)
    others = grid.model_copy(update={"models": {key: value for key, value in grid.models.items() if key != name}})
    start = find_weights(recipe.start, others) if recipe.start else None
    origin = start and (start.path.name if start.recipe else file_digest(start.path))
    own_data = open_dataset(recipe.dataset).root
    files = [source.path for source in sources_under(own_data)] if own_data else []
    key = digest(recipe.model_dump(), origin, [file_digest(file) for file in files])
    return Weights(name, cache("models") / f"{key[:24]}.safetensors", recipe, start)


def find_weights(name: str, grid: Grid) -> Weights:
    """A model that the suite defines, a shipped one, or a file."""
    return _to_train(name, grid.models[name], grid) if name in grid.models else Weights(name, model_path(name))


def own_weights(base: Weights, changes: Mapping[str, Any], grid: Grid, method: str) -> Weights:
    """``base`` trained further as a method asks, or the method's own network trained on ``base``'s data."""
    record, recipe = base.record, base.record.recipe
    if "architecture" in changes:
        name, remedy = f"{base.name}_{method}", "give its entry weights: FILE"
        if record.architecture == changes["architecture"]:
            return base
    else:
        name, remedy = (
            f"{base.name}_{changes['objective']}",
            f"pass method.{method}.own_weights=false to adapt it as it is",
        )
        if recipe and recipe.objective == changes["objective"]:
            return base
    if name in shipped_models() and base.name not in grid.models:
        return Weights(name, model_path(name))
    if recipe is None:
        raise UsageError(
            f"{method} trains its own weights from the backbone's recipe, and {base.name} records none; {remedy}"
        )
    return _to_train(name, recipe.for_method(base.name, changes), grid)
