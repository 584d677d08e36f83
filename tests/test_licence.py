"""What the project says about its terms, and what it installs."""

import importlib.metadata
import re
import tomllib

from packaging.requirements import Requirement

from bench.locations import PACKAGE
from bench.yaml_files import read_yaml

PROJECT = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
REQUIREMENTS = {requirement.name: requirement for requirement in map(Requirement, PROJECT["dependencies"])}


def test_the_licence_the_metadata_and_the_citation_agree():
    licence = (PACKAGE.parent / PROJECT["license-files"][0]).read_text(encoding="utf-8")
    citation = read_yaml(PACKAGE.parent / "CITATION.cff")
    assert licence.startswith("MIT License")
    assert PROJECT["license"] == citation["license"] == "MIT"
    assert PROJECT["authors"] == citation["authors"]
    assert PROJECT["authors"][0]["name"] in licence
    assert len({reference["doi"] for reference in citation["references"]}) == 2


def test_no_default_dependency_is_under_the_gpl():
    pending, terms = list(REQUIREMENTS.values()), {}
    while pending:
        requirement = pending.pop()
        if requirement.name in terms or (requirement.marker and not requirement.marker.evaluate({"extra": ""})):
            continue
        metadata = importlib.metadata.metadata(requirement.name)
        fields = [*metadata.get_all("Classifier", []), *metadata.get_all("License-Expression", [])]
        terms[requirement.name] = " ".join(fields + [text[:80] for text in metadata.get_all("License", [])])
        pending += map(Requirement, metadata.get_all("Requires-Dist", []))
    assert len(terms) > len(REQUIREMENTS)
    assert not [name for name, text in terms.items() if re.search(r"\bA?GPL", text)]


def test_the_pydicom_that_lacks_a_bundled_scan_is_not_allowed():
    assert "3.0.0" not in REQUIREMENTS["pydicom"].specifier
