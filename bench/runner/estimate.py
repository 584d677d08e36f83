"""How long a training would take here."""

import math
import time

import torch

from bench.engine import Engine
from bench.hardware import synchronise
from bench.models.loading import build
from bench.physics.mri import MRI
from bench.training.batches import Batch
from bench.training.objectives import OBJECTIVES
from bench.training.recipe import Recipe

# The side of the one blank image that is timed. The largest network, Restormer, keeps under 3 GB for it on a GPU.
TIMED_SIDE = {"cuda": 128, "cpu": 64}
USUAL_SIZE = (224, 224)


def _seconds_a_pixel(recipe: Recipe, device: torch.device) -> float:
    """The second of two steps is timed, since the first also starts the libraries."""
    side = TIMED_SIDE[device.type]
    x = torch.zeros(1, 1, side, side, device=device)
    batch = Batch(x, 0.1, MRI(torch.ones(side, side), 0.1).to(device), [0])
    model = Engine().prepare(build(recipe.architecture, recipe.shape), device)
    for _ in range(2):
        began = time.perf_counter()
        OBJECTIVES[recipe.objective](model, batch).sum().backward()
        synchronise(device)
    return (time.perf_counter() - began) / x.numel()


def training_minutes(recipe: Recipe, device: torch.device) -> float | None:
    """A rough estimate, which errs long on a GPU that one image does not fill. None if the device has no room now."""
    pixels = recipe.patch**2 if recipe.patch else math.prod(recipe.size or USUAL_SIZE)
    try:
        minutes = recipe.steps * recipe.batch * pixels * _seconds_a_pixel(recipe, device) / 60
    except torch.OutOfMemoryError:
        minutes = None
    torch.cuda.empty_cache()  # the workers need that memory; without a GPU this does nothing
    return minutes
