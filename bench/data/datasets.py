"""Data sets: the slices of each split, read when they are needed."""

import functools
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.data.cards import Card, Split, card_names, named_card, read_card
from bench.data.fetch import obtain
from bench.data.formats import read_array, reader_for
from bench.data.preprocess import magnitudes, to_image, usable_slices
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


def _files_under(root: Path) -> list[Path]:
    paths = [root] if root.is_file() else sorted(root.rglob("*"))
    files = [path for path in paths if path.is_file() and not path.name.startswith(".") and reader_for(path)]
    if not files:
        raise UsageError(f"{root} holds no image in a known format (docs/data.md lists them)")
    return files


class Dataset:
    """A card and, for the user's own files, the path that they are under."""

    def __init__(self, name: str, card: Card, root: Path | None = None) -> None:
        self.name, self.card, self.root = name, card, root
        self._volume = functools.lru_cache(maxsize=2)(self._read)

    def _read(self, path: Path) -> np.ndarray:
        array = read_array(path, "MRI_data" if self._is_adni_matrix(path) else None)
        if array.ndim not in (2, 3):
            raise UsageError(f"{path}: expected an image or a stack of images, found shape {array.shape}")
        return magnitudes(array, self.card)

    def _is_adni_matrix(self, path: Path) -> bool:
        return self.card.layout == "adni" and path.suffix.lower() == ".mat"

    def _files(self, split: Split) -> list[tuple[str, str, Path]]:
        """The name, subject and path of each file in ``split``."""
        if self.root is None:
            listed = set(self.card.splits.get(split, ()))
            return [(f.path, f.subject, obtain(self.card, f)) for f in self.card.files if f.subject in listed]
        files = _files_under(self.root)
        names = [path.name if path == self.root else path.relative_to(self.root).as_posix() for path in files]
        owners = [name.split("/")[0] if self.card.layout == "adni" else name for name in names]
        subjects = list(dict.fromkeys(owners))
        if self.card.layout != "folder" and not self._is_adni_matrix(files[0]):
            start, stop = (int(share * len(subjects)) for share in FOLDER_SHARES[split])
            subjects = subjects[start:stop]
        chosen = set(subjects)
        return [entry for entry in zip(names, owners, files, strict=True) if entry[1] in chosen]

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
    path = Path(spec).expanduser()
    if name not in card_names() and path.exists():
        if path.suffix.lower() not in (".yaml", ".yml"):
            return Dataset(path.resolve().name, Card(title="the user's own images", layout="folder"), path)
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
