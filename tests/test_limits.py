"""Input beyond the stated limits is refused at once."""

import json
import time

import pytest

from bench import limits
from bench.locations import PACKAGE

RUN = "run --scale quick --suite mri_noisy --dry-run"
CT = "run --scale quick --suite ct_sparse --dry-run"
TRAIN = "train --out m.safetensors dataset=sample_photos"
HUNDRED = str(list(range(1, 101))).replace(" ", "")


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (f"{RUN} size=[100000,100000]", "4096"),
        (f"{RUN} datasets=huge.yaml size=null", "too large"),
        (f"{RUN} coils=10000000", "256"),
        (f"{RUN} coils=256 size=[2048,2048]", "over all its coils"),
        (f"{RUN} seeds=[{10**22}]", "seeds"),
        (f"{RUN} seeds=[{-(10**22)}]", "seeds"),
        (f"{RUN} steps={10**22}", "steps"),
        (f"{RUN} budgets.adaptnet={10**22}", "budgets"),
        (f"{RUN} method.adaptnet.steps={10**22}", "steps of adaptnet"),
        (f"{RUN} workers=100000", "1024"),
        (f"{RUN} seeds={HUNDRED} noise={HUNDRED} method.adaptnet.draws={HUNDRED}", "cells in the sweep"),
        (f"{RUN} method.pnp.iterations={HUNDRED} method.pnp.tolerance={HUNDRED} method.pnp.consistent=[0,1]", "pnp"),
        (f"{RUN} methods=rei training.batch=100000000", "4096"),
        (f"{CT} views=100000000", "8192"),
        (f"{CT} views=8192 size=[2048,2048]", "times views"),
        (f"{CT} noise=1e30", "noise"),
        (f"{TRAIN} batch=100000000", "4096"),
        (f"{TRAIN} batch=4096 size=[512,512]", "training batch"),
        (f"{TRAIN} seed={10**22}", "seed"),
        (f"{TRAIN} physics=ct views=[100000000]", "8192"),
        (f"{TRAIN} shape.stages=1000000000", "shape.stages"),
        (f"{TRAIN} shape.width=2048", "parameters"),
        (f"{TRAIN} architecture=unet shape.widths=[2048,2048,2048,2048,2048,2048,2048,2048,2048,2048]", "limit"),
        ("speed samples=100000000", "samples"),
    ],
)
def test_beyond_a_limit_is_one_line_and_status_2_within_seconds(cli, tmp_path, command, said):
    files = [{"package": "skimage", "path": "data/camera.png", "subject": "a"}]
    card = {"title": "Huge", "size": [100_000, 100_000], "splits": {"test": ["a"]}, "files": files}
    (tmp_path / "huge.yaml").write_text(json.dumps(card))
    began = time.process_time()
    status, out, error = cli(*command.split())
    assert (status, out, error.count("\n")) == (2, "", 1)
    assert said in error
    assert time.process_time() - began < 10


def test_a_list_that_is_too_long_is_not_printed(tiny):
    with pytest.raises(ValueError, match="values in one list") as refusal:
        tiny(seeds=list(range(2 * limits.MOST_LISTED)))
    assert len(str(refusal.value)) < 400


def test_the_largest_seed_runs_and_is_stored_exactly(tiny):
    assert tiny(seeds=limits.MOST_SEED, methods="zero_filled", samples=1).seed.tolist() == [limits.MOST_SEED]


def test_the_manual_states_every_limit():
    manual = (PACKAGE.parent / "docs/limits.md").read_text(encoding="utf-8")
    stated = {name: f"{value:,.0f}" for name, value in vars(limits).items() if name.startswith("MOST_")}
    stated["MOST_SEED"] = f"{limits.MOST_SEED:,}"
    assert {name for name, text in stated.items() if text not in manual} == set()
