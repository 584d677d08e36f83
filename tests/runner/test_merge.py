"""Merged rows are set side by side only if they are of the same scans."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench
from bench.reporting.rows import RunFolder


@pytest.mark.parametrize("more", [{"samples": 3}, {"seeds": [0, 1]}], ids=["images", "seeds"])
def test_a_method_with_fewer_scans_than_its_rival_is_a_dash(cli, tiny, more):
    tiny(**{"methods": "zero_filled", "samples": 1, "out": "a"} | more)
    tiny(methods="pretrained", samples=1, out="b")
    status, out, _ = cli("merge", "a", "b", "--out", "all")
    assert (status, "lacks some of the scans" in out) == (0, True)
    assert pd.read_csv("all/tables/table1.csv").status.tolist() == ["ok", "not measured"]
    assert "textbf" not in Path("all/tables/table1.tex").read_text(encoding="utf-8")


def test_methods_at_different_noise_are_not_ranked_together(cli, tiny):
    tiny(methods="zero_filled", samples=1, out="a")
    tiny(methods="pretrained", samples=1, noise=0.2, out="b")
    assert cli("merge", "a", "b", "--out", "all")[0] == 0
    table = pd.read_csv("all/tables/table1.csv")
    assert (table.noise.tolist(), set(table.status)) == ([0.1, 0.2], {"ok"})
    assert "textbf" not in Path("all/tables/table1.tex").read_text(encoding="utf-8")


@pytest.mark.parametrize("other", ["zero_filled", "pretrained"])
def test_two_masks_of_one_name_conflict(cli, tiny, other):
    for seed, method in enumerate(("zero_filled", other)):
        np.save("m.npy", bench.make_mask("gaussian", (24, 20), seed=seed).numpy())
        tiny(methods=method, masks="m.npy", samples=1, out=f"run{seed}")
    status, _, error = cli("merge", "run0", "run1", "--out", "all")
    assert (status, "conflict" in error, Path("all").exists()) == (2, True, False)


def test_rows_of_one_name_and_other_inputs_conflict(cli, tiny):
    rows, folder = tiny(methods="zero_filled", samples=1, out="a"), RunFolder(Path("a"))
    RunFolder(Path("b")).write(rows.assign(inputs="other"), folder.curves(), folder.record())
    assert "content of their inputs" in cli("merge", "a", "b", "--out", "all")[2]
