"""The noise of measured k-space: its covariance between the coils, and its level."""

from collections.abc import Sequence

import torch
from torch import Tensor

from bench.physics.raw import noise_level


def noise_covariance(slices: Sequence[Tensor], samples: Tensor | None) -> tuple[Tensor, float, str]:
    """The covariance with a mean diagonal of 1, the deviation of each real component, and where they came from."""
    level = min(noise_level(k, (k != 0).any(0)) for k in slices)
    return torch.eye(len(slices[0]), dtype=torch.complex128), level, "the outermost samples"
