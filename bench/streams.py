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
        """Poisson counts. A rate that is negative or NaN gives 0."""
        rate = rate.nan_to_num(0).clamp(0, 1e12)
        return torch.stack([torch.poisson(row, g) for row, g in zip(rate, self.generators, strict=True)])
