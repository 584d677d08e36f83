"""The README and the manual: their snippets run, their commands parse, and their links lead somewhere."""

import functools
import json
import re
import runpy
import shlex
import shutil
import socket
import sys
from urllib.parse import unquote, urlsplit

import pytest
import torch
from markdown_it import MarkdownIt
from PIL import Image

from bench.cli import reproduce
from bench.cli.main import _parser
from bench.locations import PACKAGE
from bench.recipe import Recipe
from bench.reconstruction.request import Request
from bench.runner.columns import columns_of
from bench.runner.plan import grids_of
from bench.runner.suites import load_config
from bench.settings import validated
from bench.speed.cases import Workload
from bench.yaml_files import parse_overrides

ROOT = PACKAGE.parent
DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.rglob("*.md")])
KEYS = {"train": Recipe, "reconstruct": Request, "reproduce": reproduce.Keys, "speed": Workload}
SYNOPSIS = re.compile(r"\[(--|key=)")  # a command with optional parts in brackets, which is not to be typed


@functools.cache
def tokens(page):
    """Those of its blocks and of the text within them."""
    blocks = MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def snippets(page):
    """Each with blank lines before it, so that a traceback gives the page's own line numbers."""
    fences = (token for token in tokens(page) if token.type == "fence" and token.info == "python")
    return ["\n" * (fence.map[0] + 1) + fence.content for fence in fences]


def commands(page):
    """What follows each ``python -m bench`` in its blocks of code."""
    code = "".join(token.content for token in tokens(page) if token.type == "fence")
    return re.findall(r"python -m bench (.+)", code.replace("\\\n", " "))


def links(page):
    """The file and the anchor of each link and picture within the project."""
    for token in tokens(page):
        if token.type in ("link_open", "image"):
            url = urlsplit(token.attrs.get("href") or token.attrs["src"])
            if not url.scheme:
                yield (page.parent / unquote(url.path)).resolve() if url.path else page, unquote(url.fragment)


def anchors(page):
    """As GitHub makes them from the headings."""
    found = tokens(page)
    headings = (found[index + 1].content for index, token in enumerate(found) if token.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def each_page_with(content):
    return pytest.mark.parametrize("page", list(filter(content, PAGES)), ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture
def newcomer(tmp_path, monkeypatch, own_registry):
    """A folder with only the examples in it, no data and no network."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("BENCH_DATA", raising=False)
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *_, **__: pytest.fail(f"it asked for the host {host}"))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        yield


@each_page_with(snippets)
def test_the_snippets_run_as_they_stand(page, newcomer, capsys):
    names = {"__name__": "snippet"}
    for snippet in snippets(page):
        exec(compile(snippet, str(page), "exec"), names)
    if page == ROOT / "README.md":
        frozen, adapted = map(float, re.findall(r"([\d.]+) dB", capsys.readouterr().out))
        assert adapted > frozen + 1


def check_command(command):
    """Check its keys as the command would, short of opening the files that it names."""
    name = command.split()[0]
    arguments, words = _parser().parse_known_args(shlex.split(command, comments=True))
    keys = parse_overrides(words)
    if name in ("run", "tune"):
        keys.pop("tuned", None)  # an earlier command makes that file
        for grid in grids_of(load_config(arguments.suite, arguments.scale or "full", keys)).values():
            columns_of(grid)  # which checks the methods and their options
    elif name in KEYS:
        validated(KEYS[name], {key: keys[key] for key in keys.keys() - {"device", "precision"}}, name)
    else:
        assert arguments.takes_keys or not words, command


@each_page_with(commands)
def test_the_commands_have_real_flags_suites_keys_and_methods(page, own_registry, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    for command in commands(page):
        with pytest.raises(SystemExit):
            _parser().parse_args([command.split()[0], "--help"])
        assert set(re.findall(r"--[a-z-]+", command)) <= set(re.findall(r"--[a-z-]+", capsys.readouterr().out))
        if not SYNOPSIS.search(command):
            check_command(command)


@each_page_with(tokens)
def test_the_links_lead_somewhere(page):
    assert [path for path, _ in links(page) if not path.exists()] == []
    assert [(path.name, anchor) for path, anchor in links(page) if anchor and anchor not in anchors(path)] == []


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    assert set(DOCS.glob("*.md")) - {path for path, _ in links(index)} == {index}


def test_the_api_reference_is_current():
    written = runpy.run_path(str(DOCS / "make_api.py"))["page"]()
    assert (DOCS / "api.md").read_text(encoding="utf-8") == written, "run: python docs/make_api.py"


def test_the_figure_shows_what_its_example_computes(newcomer, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["concepts.py", "drawn.png"])
    runpy.run_path("examples/concepts.py")
    with Image.open("drawn.png") as drawn, Image.open(DOCS / "concepts.png") as committed:
        scores, shown = (json.loads(image.info["psnr"]) for image in (drawn, committed))
    assert scores == pytest.approx(shown, abs=0.35)
    frozen, adapted, averaged = scores.values()
    assert frozen + 2 < adapted < averaged
