"""Which split each file of a user's folder belongs to, by the names that people give to splits."""

import re
from collections import Counter
from pathlib import Path

from bench.data.cards import Split
from bench.data.folders import Source
from bench.data.notices import announce
from bench.errors import UsageError

SPLIT_WORDS: dict[Split, re.Pattern[str]] = {
    "train": re.compile(r"\b(train(ing)?(set|data|val)?|images ?tr)\b"),
    "validation": re.compile(r"\b(val(id|idate|idation)?(set|data)?|images ?va)\b"),
    "test": re.compile(r"\b(test(s|ing)?(set|data)?|images ?ts)\b"),
}
WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def _splits_named(name: str) -> set[Split]:
    """The splits that ``name`` stands for, as in ``Train``, ``singlecoil_val``, ``test2017`` or ``imagesTr``."""
    words = " ".join(WORD.findall(name)).lower()
    return {split for split, pattern in SPLIT_WORDS.items() if pattern.search(words)}


def _split_by_names(names: tuple[str, ...], path: Path) -> Split | None:
    """A name for several splits, such as ``train_val``, leaves the choice to the others."""
    named = [splits for splits in map(_splits_named, names) if splits]
    if not named:
        return None
    possible = set.intersection(*named)
    if possible == {"train", "validation"}:
        return "train"
    if len(possible) != 1:
        candidates = " or ".join(sorted(set.union(*named)))
        raise UsageError(
            f"{path} could be in {candidates}, by the names in its path; rename one, or pass an inner folder"
        )
    return possible.pop()


def _splits_of(root: Path, sources: list[Source]) -> list[Split | None]:
    """By folders, or else by the files' own names.

    Files must name two splits between them, since ``test_001.png`` is a common name for any image.
    """
    if root.is_file():
        return [None]
    by_folders = [_split_by_names(source.path.relative_to(root).parent.parts, source.path) for source in sources]
    if any(by_folders):
        return by_folders
    if len({split for source in sources for split in _splits_named(source.path.name)}) < 2:
        return [None] * len(sources)
    return [_split_by_names((source.path.name,), source.path) for source in sources]


def _refuse_shared_subjects(splits: dict[Split, list[Source]]) -> None:
    first_split: dict[str, Split] = {}
    for split, sources in splits.items():
        for source in sources:
            if (other := first_split.setdefault(source.subject, split)) != split:
                raise UsageError(f"the subject of {source.path} is in both {other}/ and {split}/")


def divide(root: Path, sources: list[Source]) -> dict[Split | None, list[Source]]:
    """The files of each split. If no name stands for a split, all the files are under None."""
    places = _splits_of(root, sources)
    has_splits = any(places)
    passed_over: Counter[str] = Counter()
    files: dict[Split | None, dict[Path, Source]] = {}
    for split, source in zip(places, sources, strict=True):
        if has_splits and split is None:
            passed_over["files outside the splits"] += 1
        elif files.setdefault(split, {}).setdefault(source.path.resolve(), source) is not source:
            passed_over["further links to a file"] += 1
    _refuse_shared_subjects({split: list(files[split].values()) for split in SPLIT_WORDS if split in files})
    announce(root, passed_over)
    return {split: list(found.values()) for split, found in files.items()}
