"""The training loop."""

import math
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import torch

from bench.atomic import replacing
from bench.engine import Engine
from bench.errors import UsageError
from bench.hardware import describe
from bench.hashing import file_digest
from bench.models.checkpoint import Record, write_checkpoint
from bench.models.zoo import model_path
from bench.recipe import Recipe
from bench.training.data import image_fingerprint, recipe_identity, seen_by, training_data
from bench.training.trainer import Trainer

SAVE_EVERY_SECONDS = 30


def training_inputs(recipe: Recipe, start: Path | None = None) -> str:
    """The ``inputs`` of the checkpoint that `train` would write now."""
    origin = file_digest(start or model_path(recipe.start)) if recipe.start else None
    return recipe_identity(recipe, training_data(recipe.datasets, recipe.fraction, recipe.size), origin)


def _seen(trainer: Trainer, start: Path | None) -> list[str]:
    recipe = trainer.recipe
    earlier = seen_by(start or model_path(recipe.start)) if recipe.start else frozenset()
    return sorted(earlier.union(image_fingerprint(*each) for each in trainer.batches.samples))


def train(
    recipe: Recipe,
    out: Path,
    device: torch.device,
    engine: Engine,
    *,
    start: Path | None = None,
    deadline: float = math.inf,
    report: Callable[[int, float], None] = lambda step, loss: None,
) -> bool:
    """Train ``recipe`` into the checkpoint ``out``, going on from any earlier call that did not finish.

    Returns False, with the progress saved and no checkpoint, if ``time.monotonic()`` passed ``deadline`` first.
    """
    trainer = Trainer(recipe, device, engine, start)
    inputs, seen = training_inputs(recipe, start), _seen(trainer, start)
    partial = out.with_name(f"{out.name}.{inputs[:12]}.partial")
    done, seconds = 0, 0.0
    if zipfile.is_zipfile(partial):  # neither missing nor cut short
        state = torch.load(partial, device, weights_only=True)
        trainer.model.load_state_dict(state["model"])
        trainer.optimiser.load_state_dict(state["optimiser"])
        done, seconds = state["step"], state["seconds"]
    began = saved = time.monotonic()
    with engine.working(device):
        for index in range(done, recipe.steps):
            loss, now = float(trainer.step(index)), time.monotonic()
            if not math.isfinite(loss):
                raise UsageError(f"training diverged at step {index + 1}; try a rate below lr={recipe.lr}")
            report(index + 1, loss)
            if index + 1 < recipe.steps and (now > deadline or now - saved > SAVE_EVERY_SECONDS):
                state = {"model": trainer.model.state_dict(), "optimiser": trainer.optimiser.state_dict()}
                with replacing(partial) as temporary:
                    torch.save({**state, "step": index + 1, "seconds": seconds + now - began}, temporary)
                saved = now
                if now > deadline:
                    return False
    trainer.model.finish()
    record = Record(
        architecture=recipe.architecture,
        shape=trainer.model.shape,
        recipe=recipe,
        images=len(trainer.batches.samples),
        seconds=round(seconds + time.monotonic() - began, 1),
        hardware=describe(device),
        inputs=inputs,
        seen=seen,
    )
    write_checkpoint(out, trainer.model, record)
    partial.unlink(missing_ok=True)
    return True
