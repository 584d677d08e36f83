"""The files of each split, for each of the layouts that a card can have."""

from collections import Counter
from pathlib import Path

from bench.data.cards import Card, Split
from bench.data.fetch import local_path, obtain
from bench.data.folders import Source, is_clinical, named_by_content, sources_under
from bench.data.notices import announce

ADNI_SLICES: dict[Split, slice] = {"train": slice(0, -31), "validation": slice(-31, -21), "test": slice(-21, None)}
FOLDER_SHARES: dict[Split, tuple[float, float]] = {"train": (0, 0.8), "validation": (0.8, 0.9), "test": (0.9, 1)}


def is_adni_matrix(card: Card, path: Path) -> bool:
    """The authors' one file, whose slices are divided by `ADNI_SLICES`."""
    return card.layout == "adni" and path.suffix.lower() == ".mat"


def listed_files(card: Card, split: Split, only_present: bool = False) -> list[Source]:
    """The files that a card lists for ``split``. ``only_present`` leaves out those that are not on this disk."""
    subjects = set(card.splits.get(split, ()))
    files = [file for file in card.files if file.subject in subjects]
    if only_present:
        files = [file for file in files if local_path(card, file).exists()]
    return [Source(file.path, file.subject, obtain(card, file)) for file in files]


def own_listed_files(card: Card, origin: Path, split: Split, only_present: bool = False) -> list[Source]:
    """The same for the user's card at ``origin``. Its subjects keep the names that it gives them."""
    sources = listed_files(card, split, only_present)
    announce(origin, Counter({"files without a subject": sum(not file.subject for file in card.files)}))
    is_public = card.url or all(file.package for file in card.files)
    if not is_public and any(is_clinical(local_path(card, file)) for file in card.files):
        return named_by_content(sources)
    return sources


def licensed_files(card: Card, root: Path, split: Split) -> list[Source]:
    """The user's copy of ADNI or fastMRI, divided by subject in order of name."""
    sources = sources_under(root, keep_names=True)
    if is_adni_matrix(card, sources[0].path):
        return sources
    if card.layout == "adni":  # a folder for each subject
        sources = [source._replace(subject=source.subject.split("/")[0]) for source in sources]
    subjects = list(dict.fromkeys(source.subject for source in sources))
    start, stop = (int(share * len(subjects)) for share in FOLDER_SHARES[split])
    return [source for source in sources if source.subject in subjects[start:stop]]
