"""The key `group_by`: which images a method is fitted to at once."""

import math
import types

import numpy as np
import pytest

import bench
from bench import UsageError
from bench.runner import work
from bench.runner.jobs import Job, shares


@pytest.fixture
def volumes(tmp_path, images):
    """A folder in which subject a has three slices, and subject b one."""
    (folder := tmp_path / "scans").mkdir()
    first, second = images((24, 20), 2)[:, 0].numpy()
    np.save(folder / "a.npy", np.stack([first, first[::-1], second]))
    np.save(folder / "b.npy", second[::-1])
    return folder


@pytest.fixture
def calls(own_registry):
    """The number of images and the groups in each call of the method `averaging`, whose answer is a group's mean."""
    seen = []

    @bench.register("averaging")
    class Averaging(bench.Method):
        fits_groups, needs = True, None

        def adapt(self, model, y, physics, *, groups=None, **_):
            seen.append((len(y), groups))
            return bench.Result(physics.start(y).mean(0, keepdim=True).expand(len(y), -1, -1, -1))

    return seen


@pytest.mark.parametrize(
    ("group_by", "expected", "label"),
    [
        ("image", [(1, None)] * 4, "averaging"),
        ("subject", [(3, [0, 0, 0]), (1, None)], "averaging (per subject)"),
        ("dataset", [(4, [0, 0, 0, 0])], "averaging (per data set)"),
    ],
)
def test_a_method_gets_one_whole_group_in_a_call(tiny, volumes, calls, group_by, expected, label):
    rows = tiny(datasets=volumes, samples=None, methods=["averaging", "zero_filled"], group_by=group_by)
    assert calls == expected
    assert rows.label.unique().tolist() == [label, "Zero-filled"]


def test_a_changed_group_is_computed_again_and_no_other(computed, volumes, tmp_path):
    keys = {"datasets": volumes, "samples": None, "methods": ["zero_filled", "bias_tuning"], "steps": 1}
    keys["method"] = {"bias_tuning": {"draws": 1}}
    computed(**keys)
    alone = computed.rows
    assert computed(**keys, group_by="subject") == ["bias_tuning"] * 3
    grouped = computed.rows
    assert (grouped.inputs == alone.inputs).tolist() == [True] * 4 + [False] * 3 + [True]
    assert (grouped.psnr != alone.psnr)[4:7].all()

    next((tmp_path / "run/store").glob(f"*/{grouped.key[5]}*")).unlink()
    assert computed(**keys, group_by="subject") == ["bias_tuning"] * 3
    assert computed.rows.psnr.tolist() == grouped.psnr.tolist()

    slices = np.load(volumes / "a.npy")
    slices[2] = slices[2, :, ::-1].copy()
    np.save(volumes / "a.npy", slices)
    assert computed(**keys, group_by="subject") == ["zero_filled"] + ["bias_tuning"] * 3


def test_images_of_another_size_are_a_group_of_their_own(tiny, volumes, calls, images):
    np.save(volumes / "c.npy", images((20, 20), 1)[0, 0])
    rows = tiny(datasets=volumes, samples=None, size=None, methods="averaging", group_by="dataset")
    assert [count for count, _ in calls] == [4, 1]
    assert rows.notes.tolist() == ['{"group_size": 4}'] * 4 + ["{}"]


def test_the_time_limit_falls_between_groups(tiny, volumes, calls, monkeypatch):
    monkeypatch.setattr(work, "time", types.SimpleNamespace(monotonic=lambda: math.inf if calls else 0))
    rows = tiny(datasets=volumes, samples=None, methods="averaging", group_by="subject", time_limit=1)
    assert rows.status.tolist() == ["ok"] * 3 + ["not run"]


def test_workers_get_whole_groups():
    groups = [{f"{name}{image}": None for image in range(count)} for name, count in zip("abc", (2, 5, 3), strict=True)]
    found = shares([Job(types.SimpleNamespace(cost=len), groups, {})], 2)
    assert sorted("".join(key[0] for key in share) for share in found) == ["bbbbb", "cccaa"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"group_by": "subject", "protocols": "redrawn"}, "cannot go with group_by=subject"),
        ({"methods": {"name": "zero_filled", "group_by": "subject"}}, "remove group_by from its entry"),
    ],
)
def test_a_group_that_cannot_be_fitted_is_refused(tiny, keys, cause):
    with pytest.raises(UsageError, match=cause):
        tiny(**keys)
