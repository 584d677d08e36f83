"""Imports run one way, and methods need only the public names."""

import ast
import graphlib
from collections import defaultdict

import pytest

import bench
from bench.locations import PACKAGE, bundled


def imported(path):
    """The dotted names in ``bench`` that a file imports, inside functions and for type checking too."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (name for alias in node.names if (name := prefix + alias.name).startswith("bench."))


def test_the_packages_import_one_way():
    needs = defaultdict(set)
    for path in PACKAGE.rglob("*.py"):
        package = path.relative_to(PACKAGE).with_suffix("").parts[0]
        needs[package] |= {name.split(".")[1] for name in imported(path)} - {package}
    order = list(graphlib.TopologicalSorter(needs).static_order())  # which names any cycle that it finds
    layers = ["physics", "models", "engine", "adaptation", "registry", "runner", "tuning", "cli"]
    assert [package for package in order if package in layers] == layers


@pytest.mark.parametrize("path", sorted(bundled("methods").glob("*.py")), ids=lambda path: path.stem)
def test_a_method_needs_only_public_names(path):
    attributes = (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Attribute))
    assert {node.attr for node in attributes if ast.unparse(node.value) == "bench"} <= set(bench.__all__)
    assert not list(imported(path))


def test_every_public_name_exists():
    assert all(hasattr(bench, name) for name in bench.__all__)
