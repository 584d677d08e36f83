"""Which weights a cell uses: a file that exists, a recipe whose result is cached, or the user's own network."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from bench.engine import Engine
from bench.errors import UsageError
from bench.hashing import file_digest
from bench.locations import cache
from bench.models.backbones import OwnBackbone, names_code, open_backbone
from bench.models.checkpoint import Record, read_record
from bench.models.loading import ARCHITECTURES, load_model
from bench.models.zoo import model_path, shipped_models
from bench.recipe import Recipe
from bench.runner.config import Backbone, Grid
from bench.settings import validated
from bench.training.checks import check_training
from bench.training.data import recipe_identity, seen_by, training_data


@dataclass(frozen=True, eq=False)
class Weights:
    """``path`` holds them, or will once ``recipe`` has been trained from ``start``.

    ``identity`` is a hash of their file, or of their recipe's content. ``seen`` fingerprints their training images.
    """

    name: str
    path: Path
    identity: str
    seen: frozenset[str]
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

    @property
    def role(self) -> str:
        return ARCHITECTURES[self.record.architecture].role

    @property
    def files(self) -> list[Path]:
        """The user's files that they are read from."""
        return [] if self.recipe else [self.path]

    def sha256(self) -> str:
        """A hash of what they are now. Two trainings of one recipe can differ."""
        return file_digest(self.path)

    def description(self) -> dict[str, Any]:
        """Their entry in ``run.json``."""
        record = self.record
        return {"sha256": self.sha256(), "summary": record.summary()} | record.model_dump(mode="json", exclude={"seen"})

    def load(self, engine: Engine, device: torch.device) -> nn.Module:
        return load_model(self.path, device=device, precision=engine.precision, engine=engine.name)


class OwnWeights(Weights):
    """A network that the user's own code has built. No checkpoint holds it, and nothing says what it was trained on."""

    ready = True
    record = Record(architecture="own")
    role = "backbone"

    def __init__(self, backbone: OwnBackbone) -> None:
        super().__init__(backbone.name, Path(), backbone.identity, frozenset())
        self._backbone = backbone

    @property
    def files(self) -> list[Path]:
        return list(self._backbone.files)

    def sha256(self) -> str:
        return self.identity

    def description(self) -> dict[str, Any]:
        count = sum(parameter.numel() for parameter in self._backbone.model.parameters())
        return {"sha256": self.identity, "summary": f"the user's own network, {count:,} parameters"}

    def load(self, engine: Engine, device: torch.device) -> nn.Module:
        return self._backbone.load(device=device, precision=engine.precision, engine=engine.name)


def _in_file(name: str) -> Weights:
    path = model_path(name)
    return Weights(name, path, file_digest(path), seen_by(path))


class WeightsFinder:
    """Finds the weights of one plan, reading each file and each training set once."""

    def __init__(self) -> None:
        self._in_file = functools.cache(_in_file)
        self._data = functools.cache(training_data)
        self._own: dict[str, Weights] = {}

    def named_by_user(self, backbone: Backbone, grid: Grid) -> Weights:
        """What a suite or a command line names. That may be code, which is run to build the network."""
        if isinstance(backbone, str) and not names_code(backbone):
            return self._stored(backbone, grid)
        description = repr(backbone)
        if description not in self._own:
            self._own[description] = OwnWeights(open_backbone(backbone))
        return self._own[description]

    def _stored(self, name: str, grid: Grid) -> Weights:
        """A model that the suite defines, a shipped one, or a file. No code is run, whatever a recipe names."""
        if name not in grid.models:
            return self._in_file(name)
        return self._to_train(name, _recipe(name, grid.models[name] | grid.training), grid)

    def for_method(self, base: Weights, changes: Mapping[str, Any], grid: Grid, method: str) -> Weights:
        """``base`` trained further as a method asks, or the method's own network trained on ``base``'s data."""
        record = base.record
        if "architecture" in changes:
            name, remedy = f"{base.name}_{method}", "give its entry weights: FILE"
            if record.architecture == changes["architecture"]:
                return base
        else:
            name = f"{base.name}_{changes['objective']}"
            remedy = f"pass method.{method}.own_weights=false to adapt it as it is"
            if record.recipe and record.recipe.objective == changes["objective"]:
                return base
        if record.recipe is None:
            raise UsageError(
                f"{method} trains its own weights from the backbone's recipe, and {base.name} records none; {remedy}"
            )
        declared = record.recipe.for_method(base.name, changes)
        recipe = _recipe(name, declared | grid.training)
        if name in shipped_models() and base.name not in grid.models:
            shipped = self._in_file(name)
            if shipped.record.recipe == (_recipe(name, declared) if grid.keep_shipped else recipe):
                return shipped
        return self._to_train(name, recipe, grid)

    def _to_train(self, name: str, recipe: Recipe, grid: Grid) -> Weights:
        """The cache is keyed by the recipe's content and not by the code, so a refactoring discards nothing."""
        check_training(recipe)
        others = grid.model_copy(update={"models": {key: value for key, value in grid.models.items() if key != name}})
        start = self._stored(recipe.start, others) if recipe.start else None
        data = self._data(recipe.datasets, recipe.fraction, recipe.size)
        identity = recipe_identity(recipe, data, start.identity if start else None)
        path = cache("models") / f"{identity[:24]}.safetensors"
        return Weights(name, path, identity, data.seen | start.seen if start else data.seen, recipe, start)


def _recipe(name: str, values: Mapping[str, Any]) -> Recipe:
    return validated(Recipe, values, f"the recipe of {name}")
