"""Made-up complex, multi-coil scans of magnitude images, for training a backbone that measured k-space will meet."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from bench.physics.fourier import as_channels, centred_fft, centred_ifft
from bench.physics.masks import sampling_mask
from bench.physics.sense import SENSE
from bench.recipe import Recipe
from bench.streams import Streams

Size = tuple[int, int]

COILS = (1, 4, 4, 6, 8, 8)  # each step draws one
ONE_COIL_RATIO = 1.6  # a single coil gets this many times the samples
MOST_STRETCH = 1.6  # a patch's sides vary, so that the network cannot learn the distance between aliases
MOST_SHRINKING = 1.8
MAP_ERROR = 0.015  # the largest share by which the maps that the network gets are wrong
NOISE_ERROR = 0.3  # the deviation of the logarithm of the noise level that it is told


def patch_size(side: int, rng: np.random.Generator) -> Size:
    """About ``side`` squared pixels, in multiples of 8, and at least as wide as high."""
    stretch = rng.uniform(1, MOST_STRETCH)
    return 8 * max(1, round(side / stretch / 8)), 8 * max(1, round(side * stretch / 8))


def _field(size: Size, cells: int, rng: np.random.Generator, count: int = 1) -> Tensor:
    """Smooth random planes (count, H, W) of deviation about 1, which turn about ``cells`` times along each side."""
    coarse = torch.from_numpy(rng.standard_normal((1, count, cells, cells), np.float32))
    return F.interpolate(coarse, size, mode="bicubic", align_corners=True)[0]


def _positions(size: Size) -> Tensor:
    """Each pixel's place as a complex number, from -1 to 1 along both sides."""
    return torch.linspace(-1, 1, size[1]) + 1j * torch.linspace(-1, 1, size[0])[:, None]


def _cut(image: Tensor, size: Size, rng: np.random.Generator) -> Tensor:
    """A part of ``image`` at any angle and of either hand, mostly near its middle."""
    angle = rng.integers(4) * math.pi / 2 + rng.normal(0, 0.25)
    cos, sin, hand = math.cos(angle), math.sin(angle), rng.choice([-1, 1])
    turn = np.array([[hand * cos, -sin], [hand * sin, cos]])
    scaled = turn * np.array(size[::-1]) / np.array(image.shape[::-1])[:, None]
    affine = torch.from_numpy(np.column_stack([scaled, rng.uniform(-0.55, 0.55, 2)])).float()
    grid = F.affine_grid(affine[None], [1, 1, *size], align_corners=False)
    return F.grid_sample(image[None, None], grid, "bicubic", "reflection", align_corners=False)[0, 0].clamp(0, 1)


def _phase(magnitude: Tensor, rng: np.random.Generator) -> Tensor:
    """The sum of what a field, tissue and vessels do: slow turns, steps between tissues, and small quick spots."""
    size = (magnitude.shape[0], magnitude.shape[1])
    slow = rng.uniform() ** 2 * (2.5 * _field(size, 3, rng) + 0.7 * _field(size, 7, rng))[0]
    contrast = magnitude - F.avg_pool2d(magnitude[None], 11, 1, 5, count_include_pad=False)[0]
    tissue = rng.uniform() ** 2 * 5 * contrast * _field(size, 4, rng)[0]
    is_fat = torch.sigmoid(30 * (magnitude - magnitude.mean() * rng.uniform(1, 2)))
    fat = is_fat * rng.normal(0, 1.2) * (rng.uniform() < 0.25)
    spots = rng.uniform() ** 2 * 0.6 * F.softshrink(_field(size, 16, rng)[0], 1.3) * 3
    return slow + tissue + fat + spots


def complex_image(image: Tensor, size: Size, rng: np.random.Generator) -> Tensor:
    """A complex patch of the magnitude ``image``, with another contrast, shading and an outline.

    It is made on a finer grid and cut down in k-space, so that it is as sharp as a scan is, and rings as one does.
    """
    shrinking = rng.uniform(1, MOST_SHRINKING)
    fine = (round(size[0] * shrinking), round(size[1] * shrinking))
    magnitude = _cut(image, fine, rng) ** rng.uniform(0.7, 1.4)
    place = _positions(fine)
    from_middle = (place.real**4 + place.imag**4) ** 0.25 + 0.08 * _field(fine, 5, rng)[0]
    outline = torch.sigmoid(60 * (rng.uniform(0.85, 1.4) - from_middle))
    shading = torch.exp(0.25 * _field(fine, 3, rng)[0] + rng.uniform(-0.6, 0.2))
    k = centred_fft(torch.polar(magnitude * outline * shading, _phase(magnitude, rng)))
    top, left = fine[0] // 2 - size[0] // 2, fine[1] // 2 - size[1] // 2
    return centred_ifft(k[top : top + size[0], left : left + size[1]]) / shrinking


def coil_maps(coils: int, size: Size, rng: np.random.Generator) -> Tensor:
    """Loops at uneven places around the image, with a unit sum of squares: complex (coils, H, W)."""
    if coils == 1:
        return torch.ones(1, *size, dtype=torch.complex64)
    angles = 2 * np.pi * (np.arange(coils) + rng.uniform(0, coils) + rng.normal(0, 0.15, coils)) / coils
    centres = torch.from_numpy(rng.uniform(1.1, 1.7, coils) * np.exp(1j * angles)).to(torch.complex64)
    offset = _positions(size) - centres[:, None, None]
    strength = (offset.abs().square() + 0.1) ** -rng.uniform(0.5, 1.2)
    maps = torch.polar(strength, offset.angle() + 0.4 * _field(size, 3, rng, coils))
    return maps / strength.square().sum(0).sqrt()


def simulated_scans(
    recipe: Recipe, images: list[Tensor], seeds: list[int], rng: np.random.Generator
) -> tuple[Tensor, Tensor, SENSE]:
    """The complex images, their measurements, and the physics that the network is given.

    As with a real scan, that physics has coil maps and a noise level that are a little wrong.
    """
    size = patch_size(recipe.patch, rng) if recipe.patch else (images[0].shape[0], images[0].shape[1])
    coils = int(rng.choice(COILS))
    x = torch.stack([complex_image(image, size, rng) for image in images])[:, None]
    maps = torch.stack([coil_maps(coils, size, rng) for _ in images])
    ratios = np.minimum(1, rng.choice(recipe.ratios, len(images)) * (ONE_COIL_RATIO if coils == 1 else 1))
    families = rng.choice(recipe.masks, len(images))
    settings = zip(families, ratios, seeds, strict=True)
    drawn = [sampling_mask(str(family), size, ratio, seed) for family, ratio, seed in settings]
    masks = torch.from_numpy(np.stack(drawn))
    if recipe.patch and rng.uniform() < 0.5:  # so that lines run either way
        x, maps, masks = (each.mT.contiguous() for each in (x, maps, masks))
    size = (x.shape[2], x.shape[3])
    wrong = torch.complex(*_field(size, 8, rng, 2 * coils).chunk(2)) * rng.uniform(0, MAP_ERROR) / math.sqrt(coils)
    clean = as_channels(centred_fft((maps + wrong * (coils > 1)) * x)[:, None])
    levels = torch.from_numpy(rng.choice(recipe.noise, len(images))).float()
    told = (levels * torch.from_numpy(rng.lognormal(0, NOISE_ERROR, len(images)))).clamp_min(1e-6)
    physics = SENSE(masks, maps, told)
    noise = levels.view(-1, 1, 1, 1, 1) * Streams(seeds, "measure").normal(clean)
    return as_channels(x), physics.restrict(clean + noise), physics
