"""Data sets: the slices of each split, read when they are needed."""

import functools
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.data.cards import Card, Split, card_names, named_card, read_card
from bench.data.folders import Source, sources_under
from bench.data.formats import as_slices, is_fastmri, read_array, split_key
from bench.data.intensities import above_air, is_in_hounsfield_units, is_kspace
from bench.data.layouts import ADNI_SLICES, is_adni_matrix, licensed_files, listed_files, own_listed_files
from bench.data.notices import announce
from bench.data.preprocess import to_image, usable_slices
from bench.data.splits import SPLIT_WORDS, divide
from bench.data.twins import find_twins
from bench.data.walk import readable_files
from bench.errors import UsageError, unknown
from bench.hashing import digest
from bench.locations import cache
from bench.yaml_files import QUOTES

GOLDEN = (5**0.5 - 1) / 2
BUILT_IN = "builtin:"  # before a name, it means the built-in set even where a folder has that name


@dataclass(frozen=True)
class Sample:
    """One slice of one file."""

    name: str
    subject: str
    path: Path
    index: int


class Dataset:
    """The slices of a data set, as `open_dataset` returns them. Files are read when they are needed.

    ``name`` goes into results. ``origin`` is the card, folder or file that the user passed, and is None for a built-in
    set; it may name a patient, so it is for the terminal alone. For a folder of the user's, ``root`` is the path that
    the files are under, and ``key`` the array to take from each.
    """

    is_raw = False  # whether it hands over measured k-space

    def __init__(
        self, name: str, card: Card, root: Path | None = None, key: str | None = None, origin: Path | None = None
    ) -> None:
        self.name, self.card, self.root, self.key, self.origin = name, card, root, key, origin
        self._volume = functools.lru_cache(maxsize=1)(self._read)
        self._slices = functools.cache(self._usable_slices)
        self._splits_are_checked = False

    def _read(self, path: Path) -> np.ndarray:
        stored = read_array(path, "MRI_data" if is_adni_matrix(self.card, path) else self.key)
        if self.origin and is_kspace(stored):
            raise UsageError(
                f"{path} looks like k-space, with most of its energy in one narrow peak, and a data set holds images; "
                "score it with --suite raw, or use 'python -m bench reconstruct'"
            )
        volume = as_slices(stored, path)
        if self.card.planes_are_complex:
            return np.hypot(*volume)[None]
        return above_air(volume) if self.origin and is_in_hounsfield_units(volume) else volume

    @functools.cached_property
    def _own_folder(self) -> dict[Split | None, list[Source]]:
        return divide(self.root, sources_under(self.root)) if self.root else {}

    @property
    def splits(self) -> list[Split]:
        """The splits that have files. A folder without splits serves for training or for testing."""
        if self.card.layout == "listed":
            return [split for split in SPLIT_WORDS if self.card.splits.get(split)]
        return [split for split in SPLIT_WORDS if self._files(split)]

    @property
    def is_divided(self) -> bool:
        """Whether its splits hold different images, as all but a folder without splits do."""
        return self.card.layout != "folder" or None not in self._own_folder

    def _files(self, split: Split, only_present: bool = False) -> list[Source]:
        if self.root is None and self.origin:
            return own_listed_files(self.card, self.origin, split, only_present)
        if self.root is None:
            return listed_files(self.card, split)
        if self.card.layout != "folder":
            return licensed_files(self.card, self.root, split)
        if self.is_divided:
            return self._own_folder.get(split, [])
        return [] if split == "validation" else self._own_folder[None]

    def _usable_slices(self, path: Path) -> tuple[list[int], int]:
        """A file's usable slices, and how many it has in all."""
        volume = self._volume(path)
        return usable_slices(volume, self.card), len(volume)

    def _samples_in(self, sources: list[Source], split: Split) -> list[Sample]:
        found = []
        for name, subject, path in sources:
            indices, total = self._slices(path)
            if is_adni_matrix(self.card, path):
                indices = sorted(set(indices) & set(range(total)[ADNI_SLICES[split]]))
            found += [Sample(name if total == 1 else f"{name}#{i}", subject, path, i) for i in indices]
        return found

    def _refuse_an_image_in_two_splits(self) -> None:
        """Nothing is downloaded for this: a card's other files are compared once they are on this disk."""
        if self._splits_are_checked or len(self.splits) < 2 or not self.is_divided:
            return
        samples = {split: self._samples_in(self._files(split, only_present=True), split) for split in self.splits}
        if twins := find_twins(samples, lambda sample: to_image(self._plane(sample), self.card, None)):
            places = [f"slice {sample.index} of {sample.path} in {split}" for split, sample in twins.items()]
            raise UsageError(f"the same image is in two splits: {' and '.join(places)}; keep it in one")
        self._splits_are_checked = True

    def samples(self, split: Split, count: int | None = None) -> list[Sample]:
        """The slices of ``split``. A smaller ``count`` gives a subset of a larger one, spread over the split."""
        sources = self._files(split)
        found = self._samples_in(sources, split)
        if not found:
            others = [other for other in self.splits if other != split and not sources]
            hint = f"; its splits are: {', '.join(others)}" if others else ""
            raise UsageError(f"the data set {self.origin or self.name} has no {split} images{hint}")
        if self.origin:
            self._refuse_an_image_in_two_splits()
            empty = sum(total - len(usable) for usable, total in (self._slices(source.path) for source in sources))
            reason = f"empty {split} slices" if self.is_divided else "empty slices"
            announce(self.origin, Counter({reason: empty}))
        limit = min(self.card.limit.get(split, len(found)), len(found))
        found = [found[int((i + 0.5) * len(found) / limit)] for i in range(limit)]
        rank = np.arange(limit) if self.card.order == "listed" else (np.arange(limit) - limit // 4) * GOLDEN % 1
        return [found[i] for i in sorted(np.argsort(rank)[:count])]

    def _plane(self, sample: Sample) -> np.ndarray:
        return self._volume(sample.path)[sample.index]

    def image(self, sample: Sample, size: tuple[int, int] | None = None) -> np.ndarray:
        """The slice as an (H, W) NumPy array in [0, 1] with peak 1, at ``size`` or else at the card's."""
        return to_image(self._plane(sample), self.card, size or self.card.size)

    def takes_magnitudes(self, sample: Sample) -> bool:
        """Whether the image is the magnitude of measured k-space, whose phase and coils are thrown away."""
        return is_fastmri(sample.path, self.key)

    def kspace(self, sample: Sample) -> np.ndarray:
        """The slice's centred k-space, complex64 (coils, H, W), on the scale at which its `image` has peak 1."""
        raise UsageError(f"the data set {self.origin or self.name} holds images, and no measured k-space")

    def volume_peak(self, sample: Sample) -> float | None:
        """For measured k-space, the peak of the slice's whole volume on the scale of its `image`."""
        return None

    def own_mask(self, sample: Sample) -> np.ndarray | None:
        """The boolean (H, W) mask that the slice's file holds, if it has one."""
        return None

    def is_fully_sampled(self, sample: Sample) -> bool:
        """Whether any mask can be applied to the slice, and not only its `own_mask`."""
        return True


def _open_card(path: Path) -> Dataset:
    card = read_card(path)
    if card.url:
        return Dataset(path.stem, card, origin=path)
    folder = path.resolve().parent / Path(card.folder).expanduser()
    root = None if card.layout == "listed" else folder
    return Dataset(path.stem, card.model_copy(update={"folder": str(folder)}), root, origin=path)


def _open_scans(path: Path, key: str | None) -> Dataset:
    """The name in results is a hash of the path's last part: the same on every machine, and too short to undo."""
    name = f"own-{digest(path.resolve().name, key)[:4]}"
    return Dataset(name, Card(title="the user's own images", layout="folder"), path, key, origin=path)


def _refuse_a_namesake(name: str, card: Card) -> None:
    """A folder of scans in the working directory may have a built-in set's name, unless it is that set's own copy."""
    path = Path(name)
    own_copies = [
        Path(folder, card.folder).resolve() for folder in (os.environ.get("BENCH_DATA"), cache("data")) if folder
    ]
    if path.exists() and path.resolve() not in own_copies and any(readable_files(path, Counter())):
        raise UsageError(
            f"{name} could be the built-in data set or your own {path.absolute()}; write {BUILT_IN}{name} for the "
            f"first and ./{name} for the second, or rename yours"
        )


def _open_built_in(name: str, where: str) -> Dataset:
    card = named_card(name)
    if card.layout == "listed":
        if where:
            raise UsageError(f"{name} takes no path; set BENCH_DATA to a folder that holds {card.folder}/")
        return Dataset(name, card)
    root = Path(where or Path(os.environ.get("BENCH_DATA", "BENCH_DATA"), card.folder)).expanduser()
    if not root.exists():
        raise UsageError(f"{root} not found. {name} is licensed ({card.licence}): pass your copy as {name}:PATH")
    return Dataset(name, card, root)


def _locate(spec: str) -> Dataset:
    name, _, where = spec.removeprefix(BUILT_IN).partition(":")
    if name in card_names() or spec.startswith(BUILT_IN):
        dataset = _open_built_in(name, where)
        if spec == name:
            _refuse_a_namesake(name, dataset.card)
        return dataset
    path, key = split_key(spec)
    if not spec or not path.exists():
        raise unknown("data set", spec, [*card_names(), f"or the path of a file or folder; {QUOTES}"])
    return _open_card(path) if path.suffix.lower() in (".yaml", ".yml") else _open_scans(path, key)


def open_dataset(spec: str, raw: bool = False) -> Dataset:
    """Open one of the data sets of docs/data.md, or the user's own scans.

    ``spec`` is a name, ``NAME:PATH`` for a copy of a licensed set, or the path of a card, a file or a folder.
    With ``raw``, or where the card has the field ``kspace``, the files are read as measured k-space.
    """
    from bench.data.raw import RawDataset  # a subclass of Dataset

    found = _locate(spec)
    if not raw and found.card.kspace is None:
        return found
    if found.origin is None and found.card.kspace is None and found.card.layout != "fastmri":
        raise UsageError(f"{found.name} holds images, and no measured k-space; pass raw, or a folder of your own")
    return RawDataset(found.name, found.card, found.root, found.key, found.origin)
