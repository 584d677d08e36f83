import time

import pytest

from bench import UsageError
from bench.runner.suites import load_config
from bench.yaml_files import parse_overrides, read_yaml


def ladder(first, step, rungs):
    """A list in which each item is ``step``, with ``@`` for an alias of the item before."""
    items = [f"&a{rung} {step.replace('@', f'*a{rung - 1}')}" for rung in range(1, rungs)]
    return f"[&a0 {first}, {', '.join(items)}]"


BEYOND_LIMITS = {
    "deep lists": ("[" * 100 + "]" * 100, "20 levels"),
    "deep mappings": ("{a: " * 5000 + "1" + "}" * 5000, "20 levels"),
    "deep by aliases": (ladder("[x]", "[@]", 100), "20 levels"),
    "a list in itself": ("&a [*a]", "inside the value that it names"),
    "a mapping in itself": ("&a {<<: *a}", "inside the value that it names"),
    "nested aliases": (ladder("[x, x]", "[@, @, @, @, @, @, @, @, @]", 11), "aliases repeat more than"),
    "nested merges": (ladder("{x: 1}", "{<<: [@, @, @, @, @, @, @, @, @]}", 11), "aliases repeat more than"),
    "a long text repeated": (f"[&a {'x' * 10_000}{', *a' * 200}]", "aliases repeat more than"),
    "a long number": ("9" * 5000, "digits"),
}


@pytest.mark.parametrize("case", BEYOND_LIMITS)
def test_yaml_beyond_the_limits_is_refused_at_once(tmp_path, case):
    value, cause = BEYOND_LIMITS[case]
    (tmp_path / "suite.yaml").write_text(f"methods: {value}")
    began = time.process_time()
    with pytest.raises(UsageError, match=cause):
        load_config(tmp_path / "suite.yaml", "quick", {})
    with pytest.raises(UsageError, match=cause):
        parse_overrides([f"methods={value}"])
    assert time.process_time() - began < 2


def test_a_huge_file_a_long_list_and_a_deep_key_are_refused(tmp_path, monkeypatch):
    (tmp_path / "huge.yaml").write_text("#" * 2**23)
    with pytest.raises(UsageError, match="bytes"):
        read_yaml(tmp_path / "huge.yaml")
    with pytest.raises(UsageError, match="20 levels"):
        parse_overrides(["a." * 1000 + "a=1"])
    monkeypatch.setattr("bench.yaml_loader.MOST_YAML_VALUES", 100)
    with pytest.raises(UsageError, match="more than 100 values"):
        parse_overrides([f"seeds={list(range(100))}"])


def test_ordinary_aliases_work_and_duplicate_keys_do_not(tmp_path):
    (tmp_path / "a.yaml").write_text("a: &a {x: 1, y: [2]}\nb: &b {<<: *a, x: 3}\nc: *b\n")
    assert read_yaml(tmp_path / "a.yaml")["c"] == {"x": 3, "y": [2]}
    (tmp_path / "a.yaml").write_text("a: {x: 1, x: 2}")
    with pytest.raises(UsageError, match="duplicate key x"):
        read_yaml(tmp_path / "a.yaml")


@pytest.mark.parametrize("name", ["007", "1.10", "1e3", "2024_01", "0x10", "12:30", "no", "2024-01-31"])
def test_names_keep_their_spelling(tmp_path, name):
    (tmp_path / "suite.yaml").write_text(f"methods: [pretrained]\ndatasets: [{name}]")
    assert load_config(tmp_path / "suite.yaml", "quick", {}).parts["main"].datasets == [name]
    given = parse_overrides([f"datasets=[{name}]", f"training.dataset={name}"])
    assert given == {"datasets": [name], "training": {"dataset": name}}


@pytest.mark.parametrize(
    ("argument", "value"),
    [
        ("datasets=[scans #2,b]", ["scans #2", "b"]),
        ("datasets=['Doe, Jane']", ["Doe, Jane"]),
        ("dataset=scans #2", "scans #2"),
        ("dataset=Doe, Jane: 2", "Doe, Jane: 2"),
        ("start=null", None),
        ("seeds=[010,1_000]", [10, 1000]),
        ("noise=[1e4,.5,1.e-3]", [1e4, 0.5, 1e-3]),
        ("options.start=1e-3", {"start": 1e-3}),
        ("slurm.time=1:30:00", {"time": "1:30:00"}),
    ],
)
def test_arguments_mean_what_was_typed(argument, value):
    assert list(parse_overrides([argument]).values()) == [value]


@pytest.mark.parametrize("argument", ["datasets=[Doe, Jane]", "datasets=[sample,Doe, Jane]", "datasets=[a[1]]"])
def test_a_path_that_needs_quotes_gets_a_hint(cli, tmp_path, argument):
    (tmp_path / "Doe, Jane").mkdir()
    status, _, error = cli("run", "--suite", "mri_noisy", "--scale", "quick", argument)
    assert status == 2
    assert "goes in quotes" in error


def test_a_no_break_space_after_a_key_is_named(tmp_path):
    (tmp_path / "a.yaml").write_text("title:\N{NO-BREAK SPACE}mine\nsteps: 1\n", encoding="utf-8")
    with pytest.raises(UsageError, match="no-break space"):
        read_yaml(tmp_path / "a.yaml")
