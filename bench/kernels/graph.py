"""Replaying a step as a CUDA graph."""

from collections.abc import Callable, Sequence

import torch

WARM_UP_CALLS = 2


class Replayed:
    """Calls ``step`` eagerly at first, then captures it once and replays it. Each call is exactly one step.

    ``step`` must keep its shapes, never read a value back to the host, and draw only from ``generators``.
    """

    def __init__(self, step: Callable[[], None], generators: Sequence[torch.Generator]) -> None:
        self._step, self._generators = step, generators
        self._stream = torch.cuda.Stream()
        self._graph: torch.cuda.CUDAGraph | None = None
        self._calls = 0

    def __call__(self) -> None:
        self._calls += 1
        if self._calls <= WARM_UP_CALLS:  # creates the optimiser's state and the libraries' plans
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                self._step()
            torch.cuda.current_stream().wait_stream(self._stream)
            return
        if self._graph is None:
            self._graph = torch.cuda.CUDAGraph()
            for generator in self._generators:
                self._graph.register_generator_state(generator)
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._step()
        self._graph.replay()
