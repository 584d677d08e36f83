"""The same scan, read as a scan of the mirrored image."""

import itertools
from typing import Any

import torch
from torch import Tensor

from bench.physics.base import Physics, Reconstructor


class Flipped(Physics):
    """``A`` after a flip: if ``inner`` measured ``y`` of ``x``, this measured the same ``y`` of ``flip(x)``.

    So neither ``y`` nor the mask, coils or views need to be transformed. ``turn`` is a scalar tensor that may change in
    place: 0 is no flip, 1 left to right, 2 top to bottom, 3 both, and so on round.
    """

    def __init__(self, inner: Physics, turn: Tensor) -> None:
        super().__init__(inner.size)
        self.inner, self.turn = inner, turn
        self.modality, self.channels, self.noiseless = inner.modality, inner.channels, inner.noiseless

    def flip(self, x: Tensor) -> Tensor:
        x = torch.where(self.turn % 2 == 1, x.flip(3), x)
        return torch.where(self.turn % 4 >= 2, x.flip(2), x)

    def A(self, x: Tensor, **kwargs: Any) -> Tensor:
        return self.inner.A(self.flip(x))

    def A_adjoint(self, y: Tensor, **kwargs: Any) -> Tensor:
        return self.flip(self.inner.A_adjoint(y))

    def weigh(self, y: Tensor) -> Tensor:
        return self.inner.weigh(y)

    def start(self, y: Tensor) -> Tensor:
        return self.flip(self.inner.start(y))

    def normal(self, x: Tensor) -> Tensor:
        return self.flip(self.inner.normal(self.flip(x)))

    def through(self, network: Reconstructor, y: Tensor) -> Tensor:
        """What ``network`` makes of the mirrored image, mirrored back."""
        return self.flip(network(y, self))


def in_turn(network: Reconstructor) -> Reconstructor:
    """``network`` through the next flip at each call."""
    turns = itertools.count()
    return lambda y, physics: Flipped(physics, y.new_tensor(next(turns))).through(network, y)
