"""One step of training."""

import math
from pathlib import Path

import torch

from bench.engine import Engine
from bench.errors import UsageError
from bench.hashing import derive_seed
from bench.models.checkpoint import read_record
from bench.models.loading import build, load_model
from bench.models.zoo import model_path
from bench.training.batches import Batches
from bench.training.objectives import OBJECTIVES
from bench.training.recipe import Recipe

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
