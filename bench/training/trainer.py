"""One step of training."""

import functools
import math
from collections.abc import Iterable
from pathlib import Path

import torch

from bench.engine import Engine
from bench.errors import UsageError
from bench.hashing import derive_seed
from bench.kernels.graph import Replayed, can_capture
from bench.memory import halving
from bench.models.checkpoint import read_record
from bench.models.loading import build, load_model
from bench.models.zoo import model_path
from bench.recipe import Recipe
from bench.training.batches import Batches, Measured
from bench.training.objectives import NOT_CAPTURABLE, OBJECTIVES
from bench.training.optimiser import AdamAndMuon
from bench.training.prefetch import Prefetcher

WARM_UP_STEPS = 100


class Trainer:
    """Adam with a warm-up, cosine decay and clipped gradients. Step ``n`` depends on the recipe and the weights alone.

    ``start`` is the file to warm-start from, where ``recipe.start`` only names it.
    """

    def __init__(self, recipe: Recipe, device: torch.device, engine: Engine, start: Path | None = None) -> None:
        self.recipe, self.device, self.batches = recipe, device, Batches(recipe)
        if recipe.start:
            start = start or model_path(recipe.start)
            if (found := read_record(start).architecture) != recipe.architecture:
                raise UsageError(f"start={recipe.start} is a {found} network, not {recipe.architecture}")
            model = load_model(start)
        else:
            model = build(recipe.architecture, recipe.shape)
            model.initialise(torch.Generator().manual_seed(derive_seed("initialise", recipe.seed)))
        self.model = engine.prepare(model, device).requires_grad_()
        fast, matrices = engine.name == "fast", self.model.matrices()
        self._captured = fast and can_capture(device) and recipe.objective not in NOT_CAPTURABLE and not matrices
        kind = functools.partial(AdamAndMuon, matrices) if matrices else torch.optim.Adam
        self.optimiser = kind(self.model.parameters(), betas=(0.9, 0.99), fused=fast)
        self._ahead = Prefetcher(self.batches) if fast and device.type != "cpu" else None
        self._piece = recipe.batch  # how many images fit in memory at once
        self._rate, self._loss = torch.zeros((), device=device), torch.zeros((), device=device)
        self._graphs: dict[tuple[float, torch.Size], tuple[Measured, Replayed]] = {}
        self._pool = torch.cuda.graph_pool_handle() if self._captured else None

    def step(self, index: int) -> torch.Tensor:
        """Take step ``index`` and return its loss. If memory runs out, the batch is taken in pieces from then on."""
        steps = self.recipe.steps
        warmth = min(1, (index + 1) / min(WARM_UP_STEPS, math.ceil(steps / 10)))
        rate = self.recipe.lr * warmth * (1 + math.cos(math.pi * index / steps)) / 2
        batch = self._ahead[index] if self._ahead else self.batches[index].measured()
        _, self._piece = halving(functools.partial(self._take, batch, rate), self._piece)
        return self._loss.clone()

    def _take(self, batch: Measured, rate: float, piece: int) -> None:
        """One step, with ``piece`` images in memory at once."""
        if self._captured and piece == self.recipe.batch:
            self._replay(batch, rate)
            return
        self._graphs.clear()
        self.optimiser.param_groups[0].update(lr=rate, capturable=False)
        self._descend(batch.part(slice(at, at + piece), self.device) for at in range(0, self.recipe.batch, piece))

    def _replay(self, batch: Measured, rate: float) -> None:
        """A graph keeps the numbers that it was captured with, so each noise level and shape has its own."""
        self.optimiser.param_groups[0].update(lr=self._rate.fill_(rate), capturable=self._rate.is_cuda)
        kind = batch.noise, batch.y.shape
        if kind not in self._graphs:
            held = batch.part(slice(None), self.device)
            self._graphs[kind] = held, Replayed(lambda: self._descend([held]), held.source, self._pool)
        held, replayed = self._graphs[kind]
        held.overwrite(batch)
        replayed()

    def _descend(self, pieces: Iterable[Measured]) -> None:
        self.optimiser.zero_grad()
        self._loss.zero_()
        for piece in pieces:
            share = len(piece.x) / self.recipe.batch
            loss = OBJECTIVES[self.recipe.objective](self.model, piece).mean()
            (share * (loss + self.model.penalty())).backward()
            self._loss += share * loss.detach()
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0, foreach=True)
        self.optimiser.step()
