"""``pytest benchmarks --tiny`` runs every benchmark once on next to no data. It shows that they work, not how fast."""

import subprocess
import sys

import pytest

from bench.cli.main import main


def pytest_addoption(parser):
    parser.addoption("--tiny", action="store_true", help="run each benchmark once, at a size too small to time")


@pytest.fixture
def tiny(request):
    return request.config.getoption("--tiny")


@pytest.fixture
def rounds(tiny):
    return 1 if tiny else 3


@pytest.fixture
def command(tiny, capsys):
    """``command(*words)``: what it prints. It has a process of its own, except that a tiny run saves that start-up."""

    def call(*words):
        arguments = [str(word) for word in words]
        if not tiny:
            return subprocess.check_output([sys.executable, "-m", "bench", *arguments], text=True)
        assert main(arguments) == 0
        return capsys.readouterr().out

    return call
