"""Preparing training batches while the GPU works on earlier ones."""

from concurrent.futures import Future, ThreadPoolExecutor

import torch

from bench.training.batches import Batches, Measured

MOST_THREADS = 4  # more only wait for one another's share of the interpreter


class Prefetcher:
    """Asked for a step's batch, it also starts on those of the next steps."""

    def __init__(self, batches: Batches) -> None:
        self._batches, self._threads = batches, min(MOST_THREADS, torch.get_num_threads())
        self._pool = ThreadPoolExecutor(self._threads)
        self._coming: dict[int, Future[Measured]] = {}

    def _make(self, step: int) -> Measured:
        return self._batches[step].measured()

    def __getitem__(self, step: int) -> Measured:
        last = min(step + 2 * self._threads, self._batches.recipe.steps - 1)
        for ahead in (step, *range(step + 1, last + 1)):
            if ahead not in self._coming:
                self._coming[ahead] = self._pool.submit(self._make, ahead)
        return self._coming.pop(step).result()
