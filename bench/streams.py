"""One private random stream per image."""

from collections.abc import Sequence

import torch
from torch import Tensor

from bench.hashing import derive_seed


class Streams:
    """Draws batches in which row ``i`` depends on ``seeds[i]`` alone.

    ``purpose`` is hashed into the seeds, so a method that is given the seed of a measurement does not replay its noise.
    """

    def __init__(self, seeds: Sequence[int], purpose: str, device: torch.device | str = "cpu") -> None:
        self.generators = [torch.Generator(device).manual_seed(derive_seed(purpose, int(seed))) for seed in seeds]

    def fork(self, purpose: str) -> "Streams":
        """Other streams for the same images, which do not depend on how much has been drawn from these."""
        return Streams([generator.initial_seed() for generator in self.generators], purpose, self.generators[0].device)

    def normal(self, like: Tensor) -> Tensor:
        """Standard normal values with the shape, type and device of ``like``."""
        out = torch.empty_like(like, memory_format=torch.contiguous_format)
        for row, generator in zip(out, self.generators, strict=True):
            row.normal_(generator=generator)
        return out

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
