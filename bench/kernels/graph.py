"""Replaying a step as a CUDA graph."""

import collections
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from bench.streams import Streams

GRAPH_DEVICES = ("cuda",)
WARM_UP_CALLS = 2  # they create the optimiser's state and the libraries' plans, and choose the kernels
STEPS_AHEAD = 3  # how far the host may run ahead of the device; each step ahead holds its random numbers in memory


def can_capture(device: torch.device) -> bool:
    return device.type in GRAPH_DEVICES


class Replayed:
    """Calls ``step`` eagerly at first, then captures it once and replays it. Each call is exactly one step.

    ``step`` must keep its shapes, never read a value back to the host, and draw only from ``streams``. Its random
    numbers are drawn on the host before each replay, while the device is still busy with the step before.
    Graphs that never run at once may share their memory, as the ``pool`` of ``torch.cuda.graph``.
    """

    def __init__(self, step: Callable[[], object], streams: Streams, pool: Any = None) -> None:
        self._step, self._streams, self._pool = step, streams, pool
        self._side = torch.cuda.Stream()
        self._graph: torch.cuda.CUDAGraph | None = None
        self._calls = 0
        self._draws: list[Tensor] = []
        self._queued = collections.deque[torch.cuda.Event]()

    def __call__(self) -> None:
        self._calls += 1
        if self._calls <= WARM_UP_CALLS:
            self._warm_up()
            return
        for draw in self._draws:
            self._streams.fill(draw)
        if self._graph is None:
            self._graph = self._capture()
        self._graph.replay()
        self._queued.append(torch.cuda.current_stream().record_event())
        if len(self._queued) > STEPS_AHEAD:
            self._queued.popleft().synchronize()

    def _warm_up(self) -> None:
        self._side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._side), self._streams.recording() as draws:
            self._step()
        torch.cuda.current_stream().wait_stream(self._side)
        self._draws = [torch.empty_like(draw) for draw in draws]

    def _capture(self) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        capturing = torch.cuda.graph(graph, self._pool, self._side, capture_error_mode="thread_local")
        with self._streams.handing_out(self._draws), capturing:
            self._step()
        return graph


def seconds_to_replay(work: Callable[[], object], repeats: int = 5) -> float:
    """The shortest time that the device takes for ``work``, without the host's time for launching it."""
    replayed, times = Replayed(work, Streams([], "timing")), []
    for _ in range(WARM_UP_CALLS + 1 + repeats):
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        replayed()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) / 1000)
    return min(times[-repeats:])
