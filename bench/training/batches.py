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
from bench.recipe import Recipe
from bench.streams import Streams
from bench.training.simulation import simulated_scans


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
    for spec in recipe.datasets:
        card = open_dataset(spec).card
        if card.layout == "listed" and "train" not in card.splits:
            raise UsageError(f"the data set {spec} has no train images")
    if len(set(recipe.datasets)) > 1 and not (recipe.size or (recipe.patch and recipe.is_complex)):
        raise UsageError("the images of several data sets need one size; pass size=[H,W]")
    build(recipe.architecture, recipe.shape)
    size = (recipe.patch, recipe.patch) if recipe.patch else recipe.size or card.size
    if size is None:
        return
    for mask, ratio, noise in itertools.product(recipe.masks, recipe.ratios, recipe.noise):
        _physics(
            recipe.model_copy(update={"masks": [mask], "ratios": [ratio]}), size, noise, [0], np.random.default_rng(0)
        )


class TrainingImages:
    """A recipe's share of one data set's training split, all at one size."""

    def __init__(self, spec: str, recipe: Recipe) -> None:
        self.dataset = dataset = open_dataset(spec)
        samples = dataset.samples("train")
        self.samples = dataset.samples("train", math.ceil(recipe.fraction * len(samples)))
        size = recipe.size or dataset.image(samples[0]).shape
        kept = MOST_VALUES // math.prod(size)
        self._image = functools.lru_cache(maxsize=kept)(lambda i: dataset.image(self.samples[i], size))
        for index in range(min(len(self.samples), kept)):  # in file order, so that each volume is read once
            self._image(index)

    def draw(self, count: int, rng: np.random.Generator) -> list[Tensor]:
        return [torch.from_numpy(self._image(int(i))) for i in rng.integers(len(self.samples), size=count)]


class Batches:
    """The batches of a recipe, from the training split alone. They are made on the CPU."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self._sets = {spec: TrainingImages(spec, recipe) for spec in dict.fromkeys(recipe.datasets)}
        self.samples = [(images.dataset, sample) for images in self._sets.values() for sample in images.samples]

    def _draw(self, rng: np.random.Generator) -> list[Tensor]:
        names, count = self.recipe.datasets, self.recipe.batch
        shares = rng.multinomial(count, [1 / len(names)] * len(names)).tolist()
        return [image for name, share in zip(names, shares, strict=True) for image in self._sets[name].draw(share, rng)]

    def __getitem__(self, step: int) -> Batch:
        recipe, rng = self.recipe, np.random.default_rng(derive_seed("train", self.recipe.seed, step))
        images = self._draw(rng)
        if recipe.is_complex:
            seeds = rng.integers(2**62, size=recipe.batch).tolist()
            x, y, sense = simulated_scans(recipe, images, seeds, rng)
            return Measured(x, max(recipe.noise), sense, seeds, y, Streams(seeds, "train"))
        x = torch.stack([augment(image[None], recipe.patch, rng) for image in images])
        size, noise = (x.shape[2], x.shape[3]), float(rng.choice(recipe.noise))
        seeds = rng.integers(2**62, size=recipe.batch).tolist()
        physics = _physics(recipe, size, noise, seeds, rng)
        return Batch(x, noise, physics, seeds)
