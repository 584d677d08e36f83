"""A card of the user's own."""

import nibabel
import numpy as np
import pytest

from bench import UsageError
from bench.data.datasets import open_dataset

SPLITS = "splits: {train: [P1], test: [P2]}\n"


@pytest.fixture
def card(at, scans):
    """``card(text)``: the data set of a card beside a.npy, b.npy and a copy of the first."""
    for name, scan in {"a": scans[0], "b": scans[1], "copy": 2 * scans[0]}.items():
        np.save(at(f"{name}.npy"), scan)

    def write(text):
        at("mine.yaml").write_text(f"title: mine\n{text}")
        return open_dataset(str(at("mine.yaml")))

    return write


def files(first, second):
    return f"files: [{{path: {first}, subject: P1}}, {{path: {second}, subject: P2}}]"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("splits: {test: [P1]}\n" + files("a.npy", "b.npy"), "subjects that no split names: P2"),
        ("splits: {test: [P1, P2, P3]}\n" + files("a.npy", "b.npy"), "subjects in splits that no file has: P3"),
        (SPLITS + files("a.npy", "a.npy"), "listed more than once: a.npy"),
        (SPLITS + files("a.npy", "./x/../a.npy"), "listed more than once: a.npy"),
        (SPLITS + files("a.npy", "copy.npy"), "the same image is in two splits"),
    ],
)
def test_a_card_that_drops_or_leaks_is_refused(card, text, cause):
    with pytest.raises(UsageError, match=cause):
        card(text).samples("test")


def test_a_file_without_a_subject_is_counted(card, capsys):
    dataset = card("splits: {test: [P1]}\nfiles: [{path: a.npy, subject: P1}, {path: b.npy}]")
    assert len(dataset.samples("test")) == 1
    assert "files without a subject: 1" in capsys.readouterr().err


def test_subjects_keep_their_spelling(card):
    dataset = card(
        "splits: {train: [1.10], test: [1.1, 007]}\n"
        "files: [{path: b.npy, subject: 1.10}, {path: a.npy, subject: 1.1}, {path: copy.npy, subject: 007}]"
    )
    assert [sample.subject for sample in dataset.samples("test")] == ["1.1", "007"]


def test_testing_needs_no_training_file(card):
    assert [sample.name for sample in card(SPLITS + files("absent.npy", "b.npy")).samples("test")] == ["b.npy"]


def test_a_cards_nifti_files_are_named_by_content(card, at, scans):
    nibabel.save(nibabel.Nifti1Image(scans[2], np.eye(4)), at("DOE.nii"))
    (sample,) = card(SPLITS + files("a.npy", "DOE.nii")).samples("test")
    assert (sample.name[:5], sample.subject) == ("file-", "P2")


def test_a_card_gives_a_folder_its_name(card, at, scans):
    np.save(at("scans/c.npy"), scans[2])
    dataset = card("layout: folder\nfolder: scans")
    assert (dataset.name, [sample.name for sample in dataset.samples("test")]) == ("mine", ["c.npy"])
