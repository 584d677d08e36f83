import itertools

import h5py
import nibabel
import numpy as np
import PIL.Image
import pydicom
import pytest
import scipy.io

from bench import UsageError
from bench.data.cards import card_names, named_card
from bench.data.datasets import open_dataset
from bench.data.formats import read_array

SPLITS = ("train", "validation", "test")


@pytest.mark.parametrize("name", [name for name in card_names() if named_card(name).url])
def test_public_cards_pin_a_commit_and_a_checksum_for_every_file(name):
    card = named_card(name)
    assert len(card.url.rstrip("/").rpartition("/")[2]) == 40
    assert all(len(file.sha256) == 64 for file in card.files)
    assert {file.subject for file in card.files} - {""} == set(itertools.chain(*card.splits.values()))


@pytest.mark.data
@pytest.mark.parametrize(
    ("name", "counts", "size"),
    [
        ("brain", {"test": 21}, (192, 160)),
        ("brain_volume", {"test": 32}, (192, 160)),
        ("ixi", {"train": 138, "validation": 20, "test": 42}, (256, 256)),
        ("knee", {"train": 160, "validation": 20, "test": 20}, (256, 256)),
        ("ct100", {"train": 76, "validation": 8, "test": 10}, (256, 256)),
        ("istanet", {"test": 50}, (256, 256)),
        ("bsd", {"train": 400, "validation": 8, "test": 60}, (192, 160)),
    ],
)
def test_public_sets_have_their_splits_and_no_duplicates(name, counts, size):
    dataset = open_dataset(name)
    splits = {split: dataset.samples(split) for split in dataset.card.splits}
    assert {split: len(splits[split]) for split in counts} == counts
    for first, second in itertools.combinations(splits.values(), 2):
        assert not {sample.subject for sample in first} & {sample.subject for sample in second}
    images = [dataset.image(sample) for samples in splits.values() for sample in samples]
    assert len({image.tobytes() for image in images}) == len(images)
    assert all(image.shape == size and image.max() == 1 and image.min() >= 0 for image in images)


@pytest.mark.data
def test_ct100s_subjects_are_its_patient_ids():
    dataset = open_dataset("ct100")
    for sample in itertools.chain(*map(dataset.samples, SPLITS)):
        assert pydicom.dcmread(sample.path, stop_before_pixels=True).PatientID == sample.subject


@pytest.mark.parametrize(
    ("card", "cause"),
    [
        ("splits: {train: [a], test: [a, b]}", "more than one split: a"),
        ("files: [{path: x.png, sha256: abc}, {path: y.png, sha256: abc}]", "duplicate files: x.png, y.png"),
    ],
)
def test_a_card_that_leaks_is_refused(tmp_path, card, cause):
    (tmp_path / "card.yaml").write_text(f"title: mine\n{card}")
    with pytest.raises(UsageError, match=cause):
        open_dataset(str(tmp_path / "card.yaml"))


def volume(slices, height=24, width=20, seed=0):
    return np.random.default_rng(seed).uniform(0.5, 1, (slices, height, width)).astype(np.float32)


def test_more_samples_only_add_to_fewer_and_spread_over_the_split(tmp_path):
    np.save(tmp_path / "scan.npy", volume(21))
    dataset = open_dataset(str(tmp_path / "scan.npy"))
    chosen = [{sample.index for sample in dataset.samples("test", count)} for count in range(1, 22)]
    assert all(fewer < more for fewer, more in itertools.pairwise(chosen))
    assert max(np.diff([-1, *sorted(chosen[3]), 21])) <= 8


def test_a_folder_with_strays_mixed_sizes_and_empty_slices(tmp_path):
    (tmp_path / "mes scans é").mkdir()
    folder, truth = tmp_path / "mes scans é", volume(1)[0]
    PIL.Image.fromarray((truth / truth.max() * 65535).astype(np.uint16)).save(folder / "a.PNG")
    np.save(folder / "b.npy", np.concatenate([0 * volume(1, 17, 19), 1e-6 * volume(1, 17, 19)]))
    for stray in ("README.txt", ".DS_Store", "._a.png"):
        (folder / stray).write_text("not an image")
    dataset = open_dataset(str(folder))
    first, second = dataset.samples("test")
    assert (first.name, second.name) == ("a.PNG", "b.npy#1")
    np.testing.assert_allclose(dataset.image(first), truth / truth.max(), atol=1e-4)
    assert dataset.image(second).shape == (17, 19)
    assert dataset.image(second).max() == 1


def test_unreadable_files_are_named(tmp_path):
    np.save(tmp_path / "nan.npy", np.full((4, 4), np.nan))
    np.savez(tmp_path / "two.npz", first=volume(1), second=volume(1))
    (tmp_path / "cut.png").write_bytes(b"\x89PNG\r\n")
    for name, cause in (("nan.npy", "NaN"), ("two.npz", "first, second"), ("cut.png", "cannot be read")):
        with pytest.raises(UsageError, match=f"{name}.*{cause}"):
            read_array(tmp_path / name)


def test_different_slopes_and_padding_give_the_same_attenuation(tmp_path):
    units = np.tile(np.array([-3024, -1024, -1000, 0, 40, 1000, 0, 0]), (128, 16))
    for slope, intercept in ((1, -1024), (2, 0), (0.5, -3024)):
        scan = pydicom.dcmread(open_dataset("sample_ct").samples("test")[0].path)
        scan.RescaleSlope, scan.RescaleIntercept = slope, intercept
        scan.PixelData = ((units - intercept) / slope).astype("<i2").tobytes()
        scan.save_as(tmp_path / "slice.dcm")
        assert read_array(tmp_path / "slice.dcm")[0, :6].tolist() == [0, 0, 24, 1024, 1064, 2024]


def test_adni_in_the_authors_layout(tmp_path):
    slices = volume(321, 192, 160)
    scipy.io.savemat(tmp_path / "data.mat", {"MRI_data": slices.transpose(1, 2, 0), "other": np.ones((4, 4))})
    dataset = open_dataset(f"adni:{tmp_path / 'data.mat'}")
    assert [sample.index for sample in dataset.samples("test")] == list(range(300, 321))
    assert max(sample.index for sample in dataset.samples("train")) < dataset.samples("validation")[0].index
    np.testing.assert_allclose(dataset.image(dataset.samples("test")[0]), slices[300] / slices[300].max(), rtol=1e-6)


def test_adni_as_nifti_is_split_by_subject_whatever_the_orientation(tmp_path):
    for subject, visit in itertools.product(range(10), range(2)):
        scan = nibabel.Nifti1Image(volume(20, 24, 3, subject), np.eye(4))
        scan = scan.as_reoriented([[2, -1], [0, 1], [1, -1]]) if visit else scan
        (tmp_path / f"s{subject}").mkdir(exist_ok=True)
        nibabel.save(scan, tmp_path / f"s{subject}" / f"visit{visit}.nii.gz")
    dataset = open_dataset(f"adni:{tmp_path}")
    assert [len({sample.subject for sample in dataset.samples(split)}) for split in SPLITS] == [8, 1, 1]
    images = [dataset.image(sample, (24, 20)) for sample in dataset.samples("test")]
    np.testing.assert_array_equal(images[:3], images[3:])


@pytest.mark.parametrize("width", [368, 300])
def test_fastmri_files_reproduce_their_stored_reference(tmp_path, width):
    image = volume(2, 640, width) * np.exp(2j * volume(2, 640, width, 1))
    kspace = np.fft.fftshift(np.fft.fft2(np.fft.ifftshift(image, (1, 2)), norm="ortho"), (1, 2))
    reference = abs(image)[:, 160:480, max(0, width - 320) // 2 :][..., :320]
    with h5py.File(tmp_path / "file1.h5", "w") as file:
        file["kspace"], file["reconstruction_esc"] = kspace.astype(np.complex64), reference
    dataset = open_dataset(f"fastmri:{tmp_path}")
    sample = dataset.samples("test")[1]
    np.testing.assert_allclose(dataset.image(sample, reference.shape[1:]), reference[1] / reference[1].max(), atol=1e-4)
    assert dataset.image(sample).shape == (320, 320)


def test_fastmri_test_files_and_missing_copies_say_what_to_do(tmp_path, monkeypatch):
    with h5py.File(tmp_path / "file1.h5", "w") as file:
        file["kspace"], file["mask"] = np.ones((1, 8, 8), np.complex64), np.ones(8)
    with pytest.raises(UsageError, match="no ground truth"):
        open_dataset(f"fastmri:{tmp_path}").samples("test")
    monkeypatch.setenv("BENCH_DATA", str(tmp_path))
    with pytest.raises(UsageError, match="pass your copy as adni:PATH"):
        open_dataset("adni")
