"""How long a training would take here."""

import math
import statistics
import time

import torch

from bench.engine import Engine
from bench.hardware import synchronise
from bench.models.loading import build
from bench.physics.base import Physics
from bench.physics.mri import MRI
from bench.physics.sense import SENSE
from bench.recipe import Recipe
from bench.training.batches import Batch
from bench.training.objectives import OBJECTIVES
from bench.training.simulation import COILS

# The side of the one blank image that is timed. The largest network, Restormer, keeps under 3 GB for it on a GPU.
TIMED_SIDE = {"cuda": 128, "cpu": 64}
USUAL_SIZE = (224, 224)


def _blank_batch(recipe: Recipe, side: int, device: torch.device) -> Batch:
    mask = torch.ones(side, side)
    physics: Physics = MRI(mask, 0.1)
    if recipe.is_complex:
        coils = round(statistics.mean(COILS))
        physics = SENSE(mask, torch.ones(coils, side, side) / math.sqrt(coils), 0.1)
    return Batch(torch.zeros(1, physics.channels, side, side, device=device), 0.1, physics.to(device), [0])


def _seconds_a_pixel(recipe: Recipe, device: torch.device) -> float:
    """The second of two steps is timed, since the first also starts the libraries."""
    side = TIMED_SIDE[device.type]
    batch = _blank_batch(recipe, side, device)
    model = Engine().prepare(build(recipe.architecture, recipe.shape), device)
    for _ in range(2):
        began = time.perf_counter()
        OBJECTIVES[recipe.objective](model, batch).sum().backward()
        synchronise(device)
    return (time.perf_counter() - began) / side**2


def training_minutes(recipe: Recipe, device: torch.device) -> float | None:
    """A rough estimate, which errs long on a GPU that one image does not fill. None if the device has no room now."""
    pixels = recipe.patch**2 if recipe.patch else math.prod(recipe.size or USUAL_SIZE)
    try:
        minutes = recipe.steps * recipe.batch * pixels * _seconds_a_pixel(recipe, device) / 60
    except torch.OutOfMemoryError:
        minutes = None
    torch.cuda.empty_cache()  # the workers need that memory; without a GPU this does nothing
    return minutes
