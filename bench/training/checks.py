"""Refusing a recipe before any training."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import torch
from torch.nn.modules.module import register_module_parameter_registration_hook

from bench import limits
from bench.data.datasets import open_dataset
from bench.errors import UsageError
from bench.models.loading import build
from bench.recipe import Recipe
from bench.training.batches import check_recipe


def _numbers(value: Any) -> Iterator[int]:
    """The whole numbers in a value of a network's shape. A list's length counts too."""
    if isinstance(value, int):
        yield value
    elif isinstance(value, list | tuple):
        inner = [number for item in value for number in _numbers(item)]
        yield from (*inner, len(value))


def _parameters(recipe: Recipe) -> int:
    """Counted as the network is built on the meta device, which allocates nothing.

    deepinv's U-Net ends by moving itself to the CPU, which fails there. `check_recipe` reports a real fault.
    """
    sizes: list[int] = []
    counting = register_module_parameter_registration_hook(lambda module, name, value: sizes.append(value.numel()))
    with counting, torch.device("meta"), suppress(UsageError):
        build(recipe.architecture, recipe.shape)
    return sum(sizes)


def _check_network(recipe: Recipe) -> None:
    for key, value in recipe.shape.items():
        limits.check(max(_numbers(value), default=0), limits.MOST_SHAPE, f"as shape.{key}")
    limits.check(_parameters(recipe), limits.MOST_PARAMETERS, "parameters in the network")


def _check_images(recipe: Recipe, spec: str) -> None:
    dataset = open_dataset(spec)
    size = recipe.size or dataset.card.size or dataset.image(dataset.samples("train", 1)[0]).shape
    limits.check_size(size, spec)
    if recipe.patch:
        size = min(size[0], recipe.patch), min(size[1], recipe.patch)
    limits.check(recipe.batch * math.prod(size), limits.MOST_PIXELS, "pixels in one training batch")
    if recipe.physics == "ct":
        limits.check_scan(size, views=max(recipe.views))


def check_training(recipe: Recipe) -> None:
    """The limits come first, since the other checks build the network and its masks."""
    settings = len(recipe.masks) * len(recipe.ratios) * len(recipe.noise)
    limits.check(settings, limits.MOST_LISTED, "combinations of masks, ratios and noise in a recipe")
    for spec in recipe.datasets:
        _check_images(recipe, spec)
    _check_network(recipe)
    check_recipe(recipe)
