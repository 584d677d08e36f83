"""Data set cards: where the files are, whose they are, how they are split and how they become images."""

import posixpath
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal, Self

import pydantic

from bench.errors import unknown
from bench.limits import Coils
from bench.locations import bundled
from bench.settings import Settings, validated
from bench.yaml_files import read_yaml

Split = Literal["train", "validation", "test"]


class Arrangement(Settings):
    """How a file holds its k-space. docs/raw.md describes the fields."""

    key: str | None = None
    axes: str | None = None
    coil_images: bool = False
    slices: pydantic.PositiveInt | None = None
    simulated_coils: Coils | None = None


class File(Settings):
    path: str
    subject: str = ""  # none for a file that is no image, such as a mask
    sha256: Annotated[str, pydantic.StringConstraints(to_lower=True)] | None = None
    package: str | None = None  # the installed package that holds the file
    url: str | None = None  # in place of the card's url and this path
    kspace: Arrangement | None = None  # in place of the card's


class Card(Settings):
    """The fields are described in docs/data.md."""

    title: str
    licence: str = "not stated"
    credit: str = ""
    stands_in_for: str | None = None
    folder: str = ""
    url: str | None = None
    layout: Literal["listed", "adni", "fastmri", "folder"] = "listed"
    kspace: Arrangement | None = None  # with it, the data set hands over measured k-space
    size: tuple[int, int] | None = None
    crop: tuple[float, float] = (1, 1)
    planes_are_complex: bool = False
    subtract_minimum: bool = False
    filled: float = 0.0
    order: Literal["spread", "listed"] = "spread"
    limit: dict[Split, int] = {}
    splits: dict[Split, list[str]] = {}
    files: list[File] = []

    @pydantic.model_validator(mode="after")
    def _no_leak(self) -> Self:
        subjects = Counter(subject for split in self.splits.values() for subject in set(split))
        if shared := [subject for subject, count in subjects.items() if count > 1]:
            raise ValueError(f"subjects in more than one split: {', '.join(shared)}")
        contents = Counter(file.sha256 for file in self.files if file.sha256)
        if twins := [file.path for file in self.files if contents[file.sha256 or ""] > 1]:
            raise ValueError(f"duplicate files: {', '.join(twins)}")
        places = Counter((file.package, posixpath.normpath(file.path)) for file in self.files)
        if repeated := [path for (_, path), count in places.items() if count > 1]:
            raise ValueError(f"files listed more than once: {', '.join(repeated)}")
        return self

    @pydantic.model_validator(mode="after")
    def _nobody_dropped(self) -> Self:
        in_splits = {subject for split in self.splits.values() for subject in split}
        with_files = {file.subject for file in self.files if file.subject}
        if unplaced := sorted(with_files - in_splits):
            raise ValueError(f"subjects that no split names: {', '.join(unplaced)}; add each to one of the splits")
        if absent := sorted(in_splits - with_files):
            raise ValueError(f"subjects in splits that no file has: {', '.join(absent)}")
        if self.files and self.layout != "listed":
            raise ValueError(f"layout: {self.layout} reads a whole folder, so it takes no files")
        return self


def card_names() -> list[str]:
    return sorted(path.stem for path in bundled("datasets").glob("*.yaml"))


def read_card(path: Path) -> Card:
    return validated(Card, read_yaml(path), str(path))


def named_card(name: str) -> Card:
    if name not in card_names():
        raise unknown("data set", name, [*card_names(), "or the path of a file or folder"])
    return read_card(bundled("datasets") / f"{name}.yaml")
