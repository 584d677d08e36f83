"""Data sets: the slices of each split, read when they are needed."""

import functools
import os
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np

from bench.data.cards import Card, Split, card_names, named_card, read_card
from bench.data.fetch import obtain
from bench.data.folders import Source, sources_under
from bench.data.formats import read_slices, split_key
from bench.data.preprocess import to_image, usable_slices
from bench.errors import UsageError

GOLDEN = (5**0.5 - 1) / 2
ADNI_SLICES: dict[Split, slice] = {"train": slice(0, -31), "validation": slice(-31, -21), "test": slice(-21, None)}
FOLDER_SHARES: dict[Split, tuple[float, float]] = {"train": (0, 0.8), "validation": (0.8, 0.9), "test": (0.9, 1)}


@dataclass(frozen=True)
class Sample:
    """One slice of one file."""

    name: str
    subject: str
    path: Path
    index: int


class Dataset:
    """A card and, for the user's own files, the path that they are under and the array to take from each."""

    def __init__(self, name: str, card: Card, root: Path | None = None, key: str | None = None) -> None:
        self.name, self.card, self.root, self.key = name, card, root, key
        self._volume = functools.lru_cache(maxsize=1)(self._read)

    def _read(self, path: Path) -> np.ndarray:
        volume = read_slices(path, "MRI_data" if self._is_adni_matrix(path) else self.key)
        return np.hypot(*volume)[None] if self.card.planes_are_complex else volume

    def _is_adni_matrix(self, path: Path) -> bool:
        return self.card.layout == "adni" and path.suffix.lower() == ".mat"

    def _in_own_folder(self, root: Path, split: Split) -> list[Source]:
        """Folders named after the splits divide the images; without them, all serve for training or for testing."""
        sources = sources_under(root)
        splits = {name: [s for s in sources if s.path.is_relative_to(root / name)] for name in get_args(Split)}
        if not any(splits.values()):
            return [] if split == "validation" else sources
        subjects = {source.subject for source in splits[split]}
        for name, others in splits.items():
            if name != split and (shared := [source for source in others if source.subject in subjects]):
                raise UsageError(f"the subject of {shared[0].path} is in both {name}/ and {split}/")
        return splits[split]

    def _files(self, split: Split) -> list[Source]:
        if self.root is None:
            listed = set(self.card.splits.get(split, ()))
            return [Source(f.path, f.subject, obtain(self.card, f)) for f in self.card.files if f.subject in listed]
        if self.card.layout == "folder":
            return self._in_own_folder(self.root, split)
        sources = sources_under(self.root)
        if self._is_adni_matrix(sources[0].path):
            return sources
        if self.card.layout == "adni":  # a folder for each subject
            sources = [source._replace(subject=source.subject.split("/")[0]) for source in sources]
        subjects = list(dict.fromkeys(source.subject for source in sources))
        start, stop = (int(share * len(subjects)) for share in FOLDER_SHARES[split])
        return [source for source in sources if source.subject in subjects[start:stop]]

    def samples(self, split: Split, count: int | None = None) -> list[Sample]:
        """The slices of ``split``. A smaller ``count`` gives a subset of a larger one, spread over the split."""
        found = []
        for name, subject, path in self._files(split):
            volume = self._volume(path)
            indices = usable_slices(volume, self.card)
            if self._is_adni_matrix(path):
                indices = sorted(set(indices) & set(range(len(volume))[ADNI_SLICES[split]]))
            found += [Sample(name if len(volume) == 1 else f"{name}#{i}", subject, path, i) for i in indices]
        if not found:
            raise UsageError(f"the data set {self.name} has no {split} images")
        limit = min(self.card.limit.get(split, len(found)), len(found))
        found = [found[int((i + 0.5) * len(found) / limit)] for i in range(limit)]
        rank = np.arange(limit) if self.card.order == "listed" else (np.arange(limit) - limit // 4) * GOLDEN % 1
        return [found[i] for i in sorted(np.argsort(rank)[:count])]

    def image(self, sample: Sample, size: tuple[int, int] | None = None) -> np.ndarray:
        """The slice as float32 in [0, 1] with peak 1, at ``size`` or else at the card's."""
        return to_image(self._volume(sample.path)[sample.index], self.card, size or self.card.size)


def open_dataset(spec: str) -> Dataset:
    """A name, ``NAME:PATH`` for the user's copy of a licensed set, or the path of a card, a file or a folder."""
    name, _, where = spec.partition(":")
    path, key = split_key(spec)
    if name not in card_names() and path.exists():
        if path.suffix.lower() not in (".yaml", ".yml"):
            own = Card(title="the user's own images", layout="folder")
            return Dataset(path.resolve().name + (f"::{key}" if key else ""), own, path, key)
        card = read_card(path)
        beside = {} if card.url else {"folder": str(path.resolve().parent / card.folder)}
        return Dataset(path.stem, card.model_copy(update=beside))
    card = named_card(name if name in card_names() else spec)
    if card.layout == "listed":
        if where:
            raise UsageError(f"{name} takes no path; set BENCH_DATA to a folder that holds {card.folder}/")
        return Dataset(name, card)
    root = Path(where or Path(os.environ.get("BENCH_DATA", "BENCH_DATA"), card.folder)).expanduser()
    if not root.exists():
        raise UsageError(f"{root} not found. {name} is licensed ({card.licence}): pass your copy as {name}:PATH")
    return Dataset(name, card, root)
