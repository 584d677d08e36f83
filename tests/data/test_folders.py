"""Which files of a user's folder are read, in which split, and under what names."""

import shutil
from pathlib import Path

import nibabel
import numpy as np
import PIL.Image
import pytest

from bench import UsageError
from bench.data.datasets import open_dataset
from bench.data.notices import forget_notices

SMALL = {"methods": "zero_filled", "samples": None}


def save_nifti(path, image):
    nibabel.save(nibabel.Nifti1Image(image[..., None], np.eye(4)), path)


def names(spec, split="test"):
    return [sample.name for sample in open_dataset(str(spec)).samples(split)]


@pytest.mark.parametrize(
    "files",
    [
        ("Train/x", "Val/x", "Test/x"),
        ("training/x", "validation/x", "testing/x"),
        ("data/train/p/x", "data/val/p/x", "data/test/p/x"),
        ("imagesTr/x", "imagesVa/x", "imagesTs/x"),
        ("singlecoil_train/x", "db_valid/x", "TEST SET/x"),
        ("trainA/test_001", "val2017/test_001", "testset/test_001"),
        ("train_val/train/x", "train_val/val/x", "test/x"),
        ("x_train", "x_val", "x_test"),
    ],
    ids=lambda files: files[0],
)
def test_splits_are_found_as_people_name_them(tmp_path, at, scans, files):
    for name, scan in zip(files, scans, strict=False):
        np.save(at(f"{name}.npy"), scan)
    found = [names(tmp_path, split) for split in ("train", "validation", "test")]
    assert found == [[f"{name}.npy"] for name in files]


def test_words_that_only_resemble_splits_divide_nothing(tmp_path, at, scans):
    for name, scan in zip(("contest/a", "strain/a", "interval/a", "test_001", "test_002"), scans, strict=False):
        np.save(at(f"{name}.npy"), scan)
    assert len(names(tmp_path)) == 5


def test_files_outside_the_splits_are_counted_and_a_missing_split_is_explained(tmp_path, at, scans, capsys):
    for name, scan in zip(("imagesTr/a", "val/a", "labelsTr/a"), scans, strict=False):
        np.save(at(f"{name}.npy"), scan)
    assert names(tmp_path, "train") == ["imagesTr/a.npy"]
    assert "files outside the splits: 1" in capsys.readouterr().err
    with pytest.raises(UsageError, match="no test images; its splits are: train, validation"):
        names(tmp_path)


def test_a_path_that_names_two_splits_is_refused(tmp_path, at, scans):
    np.save(at("train/test/a.npy"), scans[0])
    with pytest.raises(UsageError, match="could be in test or train"):
        names(tmp_path)


COPIES = {
    "b.npy": np.save,
    "scaled.npy": lambda path, image: np.save(path, 3.7 * image.astype(np.float64)),
    "8 bits.png": lambda path, image: PIL.Image.fromarray(np.rint(255 * image).astype(np.uint8)).save(path),
    "stack.npy": lambda path, image: np.save(path, np.stack([image.T, image])),
    "link.npy": lambda path, image: path.symlink_to("../train/a.npy"),
}


@pytest.mark.parametrize("name", COPIES)
def test_the_same_image_in_two_splits_is_refused(tmp_path, at, scans, name):
    np.save(at("train/a.npy"), scans[0])
    COPIES[name](at(f"test/{name}"), scans[0])
    for split in ("train", "test"):
        with pytest.raises(UsageError, match=rf"same image is in two splits.*a\.npy in train.*{name} in test"):
            names(tmp_path, split)


def test_images_that_differ_in_one_detail_may_be_in_two_splits(tmp_path, at, scans):
    other = scans[0].copy()
    other[0, 0] += 0.05
    np.save(at("train/a.npy"), scans[0])
    np.save(at("test/a.npy"), other)
    assert names(tmp_path) == ["test/a.npy"]


def test_linked_folders_are_read_once(at, scans, capsys):
    for name, scan in zip(("linked/a", "elsewhere/b", "elsewhere/c"), scans, strict=False):
        np.save(at(f"{name}/x.npy"), scan)
    for name, target in {"b": "../elsewhere/b", "c": "../elsewhere/c", "d": "a", "up": "..", "gone": "none"}.items():
        at(f"linked/{name}").symlink_to(target)
    assert names(at("linked")) == ["a/x.npy", "b/x.npy", "c/x.npy"]
    said = capsys.readouterr().err
    assert all(count in said for count in ("broken links: 1", "lead back up: 1", "further links to a file: 1"))


def test_what_is_passed_over_is_counted_once_for_a_command(at, scans, capsys):
    np.save(at("scans/a.npy"), np.stack([scans[0], 0 * scans[0]]))
    for stray in ("notes.txt", "b.mha", ".DS_Store"):
        at(f"scans/{stray}").write_text("no image")
    for _ in range(2):
        forget_notices()
        assert names(at("scans"), "train") == names(at("scans")) == ["a.npy#0"]
        assert capsys.readouterr() == (
            "",
            f"passed over in {at('scans')}: files in an unknown format: 2; hidden files and folders: 1\n"
            f"passed over in {at('scans')}: empty slices: 1\n",
        )


@pytest.mark.parametrize("out", ["scans/runs/first", "scans", None])
def test_a_second_run_does_not_read_the_first(tiny, at, scans, monkeypatch, capsys, out):
    np.save(at("scans/a.npy"), scans[0])
    monkeypatch.chdir(at("scans"))
    for _ in range(2):
        assert tiny(datasets=".", out=out and at(out), **SMALL)["sample"].tolist() == ["a.npy"]
    assert "that a run wrote" in capsys.readouterr().err


def test_the_store_of_a_killed_run_and_a_runs_images_are_no_data(at, scans):
    np.save(at("scans/a.npy"), scans[0])
    np.savez(at(f"scans/out/store/ab/{'ab' * 32}.npz"), image=scans[1])
    assert names(at("scans")) == ["a.npy"]
    np.save(at("run/images/b.npy"), scans[1])
    at("run/.bench.lock").touch()
    for folder in ("run", "run/images"):
        with pytest.raises(UsageError, match=r"holds no image.*folders that a run wrote: 1"):
            names(at(folder))


def test_no_name_from_a_folder_of_dicom_or_nifti_gets_out(tiny, tmp_path, at, scans, dicom_of):
    dicom_of(1000 * scans[0]).save_as(at("DOE_JANE/DOE_JANE/IM1"))
    PIL.Image.fromarray((255 * scans[1]).astype(np.uint8)).save(at("DOE_JANE/DOE_JANE/thumb.jpg"))
    save_nifti(at("DOE_FAMILY/DOE_JOHN.nii.gz"), scans[2])
    np.save(at("DOE_FAMILY/DOE_JIM.npy"), scans[3])
    rows = tiny(datasets=[at("DOE_JANE"), at("DOE_FAMILY"), at("DOE_FAMILY/DOE_JOHN.nii.gz")], **SMALL)
    assert (len(rows), rows.dataset.nunique()) == (5, 3)
    for file in filter(Path.is_file, (tmp_path / "run").rglob("*")):
        if file.name != "run.json":  # which records the command as it was typed
            assert not any(name in file.read_bytes() + file.name.encode() for name in (b"DOE", b"thumb")), file


def test_data_check_says_which_file_a_name_stands_for(cli, at, scans):
    save_nifti(at("scans/DOE.nii"), scans[0])
    (name,) = names(at("scans"))
    assert f"  {name}: scans/DOE.nii\n" in cli("data", "check", "scans")[1]
    shutil.move(at("scans/DOE.nii"), at("scans/ROE.nii"))
    shutil.copy(at("scans/ROE.nii"), at("scans/copy.nii"))
    assert names(at("scans")) == [name, f"{name}-2"]


def test_a_folder_with_a_built_in_sets_name_must_be_chosen(cli, at, scans):
    at("brain/notes.txt").touch()
    assert open_dataset("brain").card.url
    np.save(at("brain/a.npy"), scans[0])
    status, _, error = cli("data", "check", "brain")
    assert status == 2
    assert all(words in error for words in (str(at("brain")), "builtin:brain for the first", "./brain for the second"))
    assert names("./brain") == ["a.npy"]
    assert open_dataset("builtin:brain").name == "brain"


def test_a_folder_in_bench_data_is_the_built_in_set_itself(tmp_path, at, scans, monkeypatch):
    np.save(at("bsd/a.npy"), scans[0])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BENCH_DATA", ".")
    assert open_dataset("bsd").name == "bsd"
