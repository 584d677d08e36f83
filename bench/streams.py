"""One private random stream per image."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor

from bench.errors import UsageError
from bench.hashing import derive_seed

UNEVEN_DRAWS = (
    "on a GPU the loss is replayed as a graph, so it must draw the same shapes from problem.streams at every step, "
    "and from no other streams; otherwise pass static=False to fit"
)


class Streams:
    """Random numbers for a batch, in which those of image ``i`` depend on ``seeds[i]`` alone, and not on the batch.

    ``purpose`` is hashed into the seeds, so a method that is given the seed of a measurement does not replay its noise.
    Numbers are always drawn on the CPU, so that every device gets the same ones.
    """

    def __init__(self, seeds: Sequence[int], purpose: str) -> None:
        self.generators = [torch.Generator().manual_seed(derive_seed(purpose, int(seed))) for seed in seeds]
        self._recorded: list[Tensor] | None = None
        self._prepared: Iterator[Tensor] | None = None

    def fork(self, purpose: str) -> "Streams":
        """Other streams for the same images, which do not depend on how much has been drawn from these."""
        return Streams([generator.initial_seed() for generator in self.generators], purpose)

    def normal(self, like: Tensor) -> Tensor:
        """Standard normal values with the shape, type and device of ``like``."""
        if self._prepared is not None:
            prepared = next(self._prepared, None)
            if prepared is None or prepared.shape != like.shape:
                raise UsageError(UNEVEN_DRAWS)
            return prepared
        out = self.fill(torch.empty_like(like, memory_format=torch.contiguous_format))
        if self._recorded is not None:
            self._recorded.append(out)
        return out

    def fill(self, out: Tensor) -> Tensor:
        """Overwrite ``out`` with standard normal values, without waiting for its device."""
        if out.is_cuda and torch.cuda.is_current_stream_capturing():  # every replay would repeat these numbers
            raise UsageError(UNEVEN_DRAWS)
        host = out if out.is_cpu else torch.empty(out.shape, dtype=out.dtype, pin_memory=out.is_cuda)
        for row, generator in zip(host, self.generators, strict=True):
            row.normal_(generator=generator)
        return out if out.is_cpu else out.copy_(host, non_blocking=True)

    @contextmanager
    def recording(self) -> Iterator[list[Tensor]]:
        """Yields a list that collects what is drawn meanwhile."""
        self._recorded = []
        try:
            yield self._recorded
        finally:
            self._recorded = None

    @contextmanager
    def handing_out(self, draws: Sequence[Tensor]) -> Iterator[None]:
        """Meanwhile nothing is drawn, and `normal` returns these in turn."""
        self._prepared = iter(draws)
        try:
            yield
        finally:
            self._prepared = None

    def signs(self, like: Tensor) -> Tensor:
        """-1 or +1 with equal probability."""
        return torch.ones_like(like).copysign(self.normal(like))

    def poisson(self, rate: Tensor) -> Tensor:
        """Poisson counts; a negative rate gives 0.

        Each count inverts the distribution at one normal draw. ``torch.poisson`` rejects and redraws, so there a change
        of one rate in its last bit can shift the whole stream, and with it the result from one CPU to the next.
        Below a rate of 4 the inverse is summed; above, it is Giles's expansion (2016), good to about 1e-3.
        """
        rate, z = rate.clamp_min(1e-20), self.normal(rate)
        root = rate.clamp_min(4).sqrt()
        large = (rate + root * z + (2 + z**2) / 6 - (2 * z + z**3) / (72 * root)).floor().clamp_min(0)
        counts = torch.arange(16, dtype=rate.dtype, device=rate.device).view(-1, *[1] * rate.ndim)
        below = (counts * rate.log() - rate - torch.lgamma(counts + 1)).exp().cumsum(0)
        small = (below + 1e-6 < torch.special.ndtr(z)).sum(0)
        return torch.where(rate < 4, small, large)
