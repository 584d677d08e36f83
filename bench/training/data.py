"""What a recipe trains on, told by content: the identity of its result, and fingerprints of the images that it sees."""

import copy
import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.data.cards import Card, named_card
from bench.data.datasets import Dataset, Sample, open_dataset
from bench.data.fetch import obtain
from bench.errors import UsageError
from bench.hashing import array_digest, digest, file_digest
from bench.models.checkpoint import read_record
from bench.models.zoo import model_path, shipped_models
from bench.physics.masks import FAMILIES, read_mask
from bench.recipe import Recipe, built_in_name

THUMBNAIL = (32, 32)
GREY_LEVELS = 31.7  # not whole, so that no round value lies on the border between two levels
FINGERPRINT_LENGTH = 16
# These fields of a card say what it is and where its files lie, or are counted through its training files.
DESCRIPTIVE = {"title", "licence", "credit", "stands_in_for", "folder", "url", "files", "splits"}


@dataclass(frozen=True)
class TrainingData:
    """``seen`` holds a fingerprint for each image, or for a built-in data set for each file."""

    identity: str
    seen: frozenset[str]


def image_fingerprint(dataset: Dataset, sample: Sample) -> str:
    """A hash that a slice keeps whatever its name, file format and scale, and whatever size it is used at."""
    uncropped = copy.copy(dataset)
    uncropped.card = dataset.card.model_copy(update={"crop": (1, 1), "subtract_minimum": True})
    levels = (uncropped.image(sample, THUMBNAIL) * GREY_LEVELS).astype(np.uint8)
    return array_digest(levels)[:FINGERPRINT_LENGTH]


def file_fingerprint(path: Path) -> str:
    return file_digest(path)[:FINGERPRINT_LENGTH]


def _built_in_card(spec: str) -> Card | None:
    """The card of a built-in data set that lists its files; None for anything of the user's."""
    name = built_in_name(spec)
    card = named_card(name) if name else None
    return card if card and card.layout == "listed" else None


def _from_card(card: Card) -> TrainingData:
    """The card's checksums stand for its files, which therefore need not be on disk."""
    subjects = set(card.splits.get("train", ()))
    files = [file.sha256 or file_digest(obtain(card, file)) for file in card.files if file.subject in subjects]
    preparation = card.model_dump(exclude=DESCRIPTIVE, exclude_defaults=True)
    return TrainingData(digest(files, preparation), frozenset(file[:FINGERPRINT_LENGTH] for file in files))


def training_data(specs: tuple[str, ...], fraction: float, size: tuple[int, int] | None) -> TrainingData:
    """For a recipe's ``datasets``, ``fraction`` and ``size``."""
    parts = [_of_one_set(spec, fraction, size) for spec in specs]
    if len(parts) == 1:
        return parts[0]
    return TrainingData(digest([part.identity for part in parts]), frozenset().union(*(part.seen for part in parts)))


def _of_one_set(spec: str, fraction: float, size: tuple[int, int] | None) -> TrainingData:
    if card := _built_in_card(spec):
        return _from_card(card)
    dataset = open_dataset(spec)
    everything = dataset.samples("train")
    size = size or dataset.image(everything[0]).shape
    images, seen = [], set()
    for sample in dataset.samples("train", math.ceil(fraction * len(everything))):
        images.append(array_digest(dataset.image(sample, size)))
        seen.add(image_fingerprint(dataset, sample))
    return TrainingData(digest(images, size), frozenset(seen))


def mask_identity(mask: str | Path) -> str:
    """A family's name, or a hash of the points that a file samples."""
    return str(mask) if mask in FAMILIES else array_digest(read_mask(Path(mask)))


def recipe_identity(recipe: Recipe, data: TrainingData, start: str | None) -> str:
    """A hash of the recipe with content in place of names. ``start`` identifies the weights that it starts from."""
    contents = {"dataset": data.identity, "start": start, "masks": [mask_identity(mask) for mask in recipe.masks]}
    return digest(recipe.model_dump() | contents)


def seen_by(path: Path) -> frozenset[str]:
    """The fingerprints of what a checkpoint saw. One from before they were recorded is judged by its recipe."""
    record = read_record(path)
    if record.seen is not None or record.recipe is None:
        return frozenset(record.seen or ())
    recipe, seen = record.recipe, frozenset[str]()
    with suppress(UsageError):  # its data may be on another machine
        seen |= training_data(recipe.datasets, recipe.fraction, recipe.size).seen
    if recipe.start in shipped_models():
        seen |= seen_by(model_path(recipe.start))
    return seen
