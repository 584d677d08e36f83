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
from bench.hashing import derive_seed, digest
from bench.models.checkpoint import Record, read_record, write_checkpoint
from bench.models.loading import build, load_model
from bench.models.zoo import model_path
from bench.training.batches import Batches
from bench.training.objectives import OBJECTIVES
from bench.training.recipe import Recipe

SAVE_EVERY_SECONDS = 30
WARM_UP_STEPS = 100


class Trainer:
    """Adam with a warm-up, cosine decay and clipped gradients. Step ``n`` depends on the recipe and the weights alone.

    ``start`` is the file to warm-start from, where ``recipe.start`` only names it.
    """

    def __init__(self, recipe: Recipe, device: torch.device, engine: Engine, start: Path | None = None) -> None:
        self.recipe, self.batches = recipe, Batches(recipe, device)
        if recipe.start:
            start = start or model_path(recipe.start)
            if (found := read_record(start).architecture) != recipe.architecture:
                raise UsageError(f"start={recipe.start} is a {found} network, not {recipe.architecture}")
            model = load_model(start)
        else:
            model = build(recipe.architecture, recipe.shape)
            model.initialise(torch.Generator().manual_seed(derive_seed("initialise", recipe.seed)))
        self.model = engine.prepare(model, device).requires_grad_()
        self.optimiser = torch.optim.Adam(self.model.parameters(), betas=(0.9, 0.99), fused=engine.name == "fast")

    def step(self, index: int) -> torch.Tensor:
        """Take step ``index`` and return its loss."""
        steps = self.recipe.steps
        warmth = min(1, (index + 1) / min(WARM_UP_STEPS, math.ceil(steps / 10)))
        self.optimiser.param_groups[0]["lr"] = self.recipe.lr * warmth * (1 + math.cos(math.pi * index / steps)) / 2
        self.optimiser.zero_grad()
        loss = OBJECTIVES[self.recipe.objective](self.model, self.batches[index]).mean()
        (loss + self.model.penalty()).backward()
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0, foreach=True)
        self.optimiser.step()
        return loss.detach()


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
    partial = out.with_name(f"{out.name}.{digest(recipe.model_dump())[:12]}.partial")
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
    )
    write_checkpoint(out, trainer.model, record)
    partial.unlink(missing_ok=True)
    return True
