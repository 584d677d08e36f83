"""Training batches: fresh images, augmentation, masks and noise at each step, all a function of the step's number."""

import functools
import itertools
import math
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from bench.data.datasets import open_dataset
from bench.errors import UsageError
from bench.hashing import derive_seed
from bench.limits import MOST_VALUES
from bench.models.loading import build
from bench.physics.base import Physics
from bench.physics.ct import CT
from bench.physics.masks import sampling_mask
from bench.physics.mri import MRI
from bench.streams import Streams
from bench.training.recipe import Recipe


@dataclass(frozen=True)
class Batch:
    x: Tensor
    noise: float
    physics: Physics
    seeds: list[int]

    def measure(self) -> Tensor:
        return self.physics.measure(self.x, self.seeds)

    def streams(self) -> Streams:
        return Streams(self.seeds, "train")

    def measured(self) -> "Measured":
        return Measured(self.x, self.noise, self.physics, self.seeds, self.measure(), self.streams())


@dataclass(frozen=True)
class Measured(Batch):
    """A batch whose scan has been simulated already, so that a step on it needs nothing more from the host."""

    y: Tensor
    source: Streams

    def measure(self) -> Tensor:
        return self.y

    def streams(self) -> Streams:
        return self.source

    def part(self, images: slice, device: torch.device) -> "Measured":
        """Some of its images, on ``device``."""
        x, y, seeds = self.x[images].to(device), self.y[images].to(device), self.seeds[images]
        return Measured(x, self.noise, self.physics.subset(images).on(device), seeds, y, Streams(seeds, "train"))

    def overwrite(self, other: "Measured") -> None:
        """Take on the values of a batch of the same shapes and noise level, in place, as a CUDA graph needs."""
        ours, theirs = ([batch.x, batch.y, *batch.physics.buffers()] for batch in (self, other))
        for target, values in zip(ours, theirs, strict=True):
            target.copy_(values)
        self.source.generators = other.source.generators


def augment(image: Tensor, patch: int | None, rng: np.random.Generator) -> Tensor:
    """Flip, rotate by 0.2 rad, zoom by 15 %, shift, apply a gamma of 0.8 to 1.25, and cut a patch from (1, H, W)."""
    height, width = image.shape[-2:]
    angle, zoom, flip = rng.uniform(-0.2, 0.2), rng.uniform(0.85, 1.15), rng.choice([-1, 1])
    cos, sin, (right, down) = zoom * math.cos(angle), zoom * math.sin(angle), rng.uniform(-0.08, 0.08, 2)
    affine = torch.tensor([[[flip * cos, -sin * height / width, right], [flip * sin * width / height, cos, down]]])
    grid = F.affine_grid(affine.float(), [1, 1, height, width], align_corners=False)
    if patch:
        top, left = (rng.integers(max(1, side - patch + 1)) for side in (height, width))
        grid = grid[:, top : top + patch, left : left + patch]
    moved = F.grid_sample(image[None], grid, "bicubic", "reflection", align_corners=False)[0]
    return moved.clamp(0, 1) ** math.exp(rng.uniform(math.log(0.8), math.log(1.25)))


def _physics(
    recipe: Recipe, size: tuple[int, int], noise: float, seeds: list[int], rng: np.random.Generator
) -> Physics:
    if recipe.objective in ("denoising", "score_matching"):
        return MRI(torch.ones(size), noise, "real")
    if recipe.physics == "ct":
        return CT(size, int(rng.choice(recipe.views)), noise or None)
    masks = [sampling_mask(str(rng.choice(recipe.masks)), size, rng.choice(recipe.ratios), seed) for seed in seeds]
    return MRI(np.stack(masks), noise, recipe.noise_model)


def check_recipe(recipe: Recipe) -> None:
    """Refuse now what would otherwise fail at some step of training."""
    card = open_dataset(recipe.dataset).card
    if card.layout == "listed" and "train" not in card.splits:
        raise UsageError(f"the data set {recipe.dataset} has no train images")
    build(recipe.architecture, recipe.shape)
    size = (recipe.patch, recipe.patch) if recipe.patch else recipe.size or card.size
    if size is None:
        return
    for mask, ratio, noise in itertools.product(recipe.masks, recipe.ratios, recipe.noise):
        _physics(
            recipe.model_copy(update={"masks": [mask], "ratios": [ratio]}), size, noise, [0], np.random.default_rng(0)
        )


class Batches:
    """The batches of a recipe, from the training split alone. They are made on the CPU."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        dataset = open_dataset(recipe.dataset)
        samples = dataset.samples("train")
        self.samples = dataset.samples("train", math.ceil(recipe.fraction * len(samples)))
        size = recipe.size or dataset.image(samples[0]).shape
        kept = MOST_VALUES // math.prod(size)
        self._image = functools.lru_cache(maxsize=kept)(lambda i: dataset.image(self.samples[i], size))
        for index in range(min(len(self.samples), kept)):  # in file order, so that each volume is read once
            self._image(index)

    def __getitem__(self, step: int) -> Batch:
        recipe, rng = self.recipe, np.random.default_rng(derive_seed("train", self.recipe.seed, step))
        images = (
            torch.from_numpy(self._image(int(i)))[None] for i in rng.integers(len(self.samples), size=recipe.batch)
        )
        x = torch.stack([augment(image, recipe.patch, rng) for image in images])
        size, noise = (x.shape[2], x.shape[3]), float(rng.choice(recipe.noise))
        seeds = rng.integers(2**62, size=recipe.batch).tolist()
        physics = _physics(recipe, size, noise, seeds, rng)
        return Batch(x, noise, physics, seeds)
