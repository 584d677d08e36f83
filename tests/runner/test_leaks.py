"""No model is scored on what it was trained on, and nothing that people share names a patient."""

import json
import shutil
from pathlib import Path

import nibabel
import numpy as np
import pytest
from matplotlib.text import Text

import bench
from bench.data.cards import named_card
from bench.data.fetch import obtain
from bench.models.checkpoint import read_record
from bench.reporting.figures import draw_figures
from bench.reporting.rows import RunFolder

TOKEN = ["shape.stages=1", "shape.width=4", "size=[16,16]", "steps=1", "batch=1"]
RECIPE = {"shape": {"stages": 1, "width": 4}, "size": [16, 16], "steps": 1, "batch": 1}
OLD = Path(__file__).with_name("release_0_2_0")
REFUSED = "was trained on|same image is in two splits|more than once"


@pytest.fixture
def scans(images):
    return images((48, 40), 3)[:, 0].numpy()


def save(path, image):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    np.save(path, image)


def test_a_checkpoint_refuses_its_images_under_any_name_scale_or_size_and_so_do_its_descendants(cli, tiny, scans):
    for name, image in {"first/a": scans[0], "second/b": scans[1], "third/c": scans[2]}.items():
        save(name, image)
    assert cli("train", "--out", "one.safetensors", "dataset=first", *TOKEN)[0] == 0
    assert cli("train", "--out", "two.safetensors", "dataset=second", "start=one.safetensors", *TOKEN)[0] == 0
    assert len(read_record(Path("two.safetensors")).seen) == 2
    shutil.rmtree("first")
    save("renamed/volume", 1000 * scans[[2, 0]].astype(float))
    for model in ("one.safetensors", "two.safetensors"):
        with pytest.raises(bench.UsageError, match="was trained on 1 of the 2 images"):
            tiny(datasets="renamed", backbones=model, methods="pretrained")
    assert tiny(datasets="third", backbones="two.safetensors", methods="pretrained").status.tolist() == ["ok"]


@pytest.mark.parametrize("layout", ["no splits", "one image in both", "one path twice"])
def test_a_run_refuses_before_it_trains_on_what_it_would_score(tiny, tmp_path, scans, layout):
    data = tmp_path / "scans"
    for name in ("train/a", "test/b") if layout == "one image in both" else ("a",):
        save(data / name, scans[0])
    if layout == "one path twice":
        files = [{"path": "a.npy", "subject": subject} for subject in "ab"]
        data /= "card.yaml"
        data.write_text(json.dumps({"title": "Mine", "splits": {"train": ["a"], "test": ["b"]}, "files": files}))
    keys = {"backbones": "mine", "models": {"mine": {}}, "training": RECIPE | {"dataset": str(data)}}
    with pytest.raises(bench.UsageError, match=REFUSED):
        tiny(datasets=data, dry_run=True, **keys)


def test_a_checkpoint_without_fingerprints_is_judged_by_its_recipe(tiny, tmp_path):
    card = named_card("sample_photos")
    keys = {"backbones": OLD / "model.safetensors", "methods": "pretrained", "dry_run": True}
    for data in ({"datasets": shutil.copy(obtain(card, card.files[0]), tmp_path)}, {"split": "train"}):
        with pytest.raises(bench.UsageError, match="was trained on"):
            tiny(**{"datasets": "sample_photos"} | data, **keys)
    assert tiny(datasets="sample_photos", **keys).empty


@pytest.mark.data
def test_a_shipped_model_refuses_the_training_images_of_the_model_that_it_started_from(tiny):
    with pytest.raises(bench.UsageError, match="ct was trained on"):
        tiny(datasets="bsd", split="train", backbones="ct", methods="pretrained", samples=1)


def test_tables_of_release_0_2_0_lose_the_name_of_the_users_folder(cli, tmp_path):
    run = RunFolder(shutil.copytree(OLD / "run", tmp_path / "run"))
    record = run.record() | {"datasets": {"Jane_Doe": {"title": "the user's own images"}}}
    record["weights"]["model.safetensors"]["recipe"]["dataset"] = "scans/Jane_Doe"
    record["weights"]["model.safetensors"]["summary"] = "supervised on Jane_Doe"
    run.write(run.rows().assign(dataset="Jane_Doe"), run.curves(), record)
    status, out, _ = cli("tables", "run")
    shown = " ".join(out.split()) + (run.path / "tables/table.md").read_text(encoding="utf-8")
    assert (status, "Doe" in shown, "2 test images of own data" in shown) == (0, False, True)


def test_what_people_share_holds_no_name_or_path_of_the_users(cli, tiny, tmp_path, scans):
    home = tmp_path / "Jane_Doe"
    for split, image in zip(("train", "test"), scans, strict=False):
        (home / split).mkdir(parents=True)
        nibabel.save(nibabel.Nifti1Image(image.T[..., None], np.eye(4)), home / split / f"{split}_Doe.nii.gz")
    masks = [tmp_path / f"Doe_{seed}" / "m.npy" for seed in range(2)]
    for seed, path in enumerate(masks):
        save(path, bench.make_mask("gaussian", (24, 20), seed=seed).numpy())
    start, model = shutil.copy(OLD / "model.safetensors", masks[0].parent), masks[1].with_name("mine.safetensors")
    assert cli("train", "--out", model, f"dataset={home}", f"start={start}", *TOKEN)[0] == 0
    tiny(datasets=home, masks=masks, backbones=[model, start], steps=1)
    assert cli("report", "run")[0] == 0
    texts = [path.read_text(encoding="utf-8") for path in Path("run").glob("tables/*")]
    texts += [line for line in Path("run/report.html").read_text(encoding="utf-8").splitlines() if "base64" not in line]
    for figure in draw_figures(RunFolder(Path("run")), ["curves", "panel"]).values():
        texts += [text.get_text() for text in figure.findobj(Text)]
    shared = " ".join(texts)
    assert "Doe" not in shared
    assert tmp_path.name not in shared
    assert all(name in shared for name in ("m.npy (1)", "m.npy (2)", "mine.safetensors", "supervised on own data"))
