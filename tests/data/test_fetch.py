"""Downloads, from a server on loopback."""

import hashlib
import io
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A server of one file, with a card for it. ``fault`` spoils its answers; ``busy`` lists the first refusals."""
    buffer = io.BytesIO()
    np.save(buffer, np.arange(10_000.0).reshape(100, 100))

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            if server.busy:
                status, wait = server.busy.pop(0)
                self.send_response(status)
                if wait:
                    self.send_header("Retry-After", wait)
                self.end_headers()
                return
            self.send_response(404 if server.fault == "absent" else 200)
            self.send_header("Content-Length", str(len(server.content)))
            self.end_headers()
            self.wfile.write(
                {"cut": server.content[:500], "corrupt": server.content[::-1]}.get(server.fault, server.content)
            )

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.content, server.fault, server.requests = buffer.getvalue(), None, 0
        server.busy = []
        server.card, server.cached = tmp_path / "mine.yaml", tmp_path / "cache/data/mine/scans/a.npy"
        server.card.write_text(
            f"title: mine\nfolder: mine\nurl: http://127.0.0.1:{server.server_port}/\nsplits: {{test: [a]}}\n"
            f"files: [{{path: scans/a.npy, subject: a, sha256: '{hashlib.sha256(server.content).hexdigest()}'}}]"
        )
        monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("BENCH_DATA", str(tmp_path / "given"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_file_is_downloaded_once_and_again_if_it_rots(served, cli):
    assert cli("data", "check", served.card)[0] == 1
    assert [cli("data", "fetch", served.card)[0] for _ in range(2)] == [0, 0]
    assert (served.requests, served.cached.read_bytes()) == (1, served.content)
    served.cached.write_bytes(b"rot")
    status, out, _ = cli("data", "check", served.card)
    assert (status, out.split(":")[0]) == (1, "corrupt")
    assert cli("data", "fetch", served.card)[0] == cli("data", "check", served.card)[0] == 0


@pytest.mark.parametrize("fault", ["cut", "corrupt", "absent"])
def test_a_bad_download_leaves_nothing_and_says_how_to_go_on(served, cli, fault):
    served.fault = fault
    status, _, error = cli("data", "fetch", served.card)
    assert (status, error.count("\n")) == (2, 1)
    assert "BENCH_DATA" in error
    assert ("HTTP 404 Not Found" in error) == (fault == "absent")
    assert not list(served.cached.parent.glob("*"))
    served.fault = None
    assert cli("data", "fetch", served.card)[0] == 0


def test_bench_data_comes_first_and_is_never_overwritten(served, cli, tmp_path):
    given = tmp_path / "given/mine/scans/a.npy"
    given.parent.mkdir(parents=True)
    given.write_bytes(served.content)
    assert cli("data", "fetch", served.card)[0] == 0
    given.write_bytes(b"edited")
    status, _, error = cli("data", "fetch", served.card)
    assert (status, served.requests, given.read_bytes()) == (2, 0, b"edited")
    assert "corrupt" in error


@pytest.fixture
def waits(monkeypatch):
    """The seconds that downloads would have slept."""
    asked = []
    monkeypatch.setattr("bench.data.fetch.time", SimpleNamespace(sleep=asked.append))
    return asked


def test_a_busy_server_is_waited_for_as_it_asks(served, cli, waits):
    served.busy = [(429, "7"), (503, formatdate(time.time() + 300, usegmt=True)), (429, None), (429, "soon")]
    status, _, error = cli("data", "fetch", served.card)
    assert (status, served.cached.read_bytes()) == (0, served.content)
    assert waits == [7, pytest.approx(290, abs=10), 4, 8]
    assert "HTTP 429 Too Many Requests" in error


@pytest.mark.parametrize(("answers", "requests"), [([(429, "1")] * 9, 6), ([(429, "3600")], 1)])
def test_waiting_has_an_end(served, cli, waits, answers, requests):
    served.busy = list(answers)
    status, _, error = cli("data", "fetch", served.card)
    assert (status, served.requests, len(waits)) == (2, requests, requests - 1)
    assert "HTTP 429" in error.splitlines()[-1]


def test_a_card_cannot_download_to_a_place_outside_the_cache(served, cli):
    served.card.write_text(served.card.read_text().replace("scans/a.npy", "../../../a.npy"))
    assert (cli("data", "fetch", served.card)[0], served.requests) == (2, 0)
