"""The same scan, read as a scan of the mirrored image."""

import itertools
from typing import Any

from torch import Tensor

from bench.physics.base import Physics, Reconstructor
from bench.physics.fourier import flip_image


class Flipped(Physics):
    """``A`` after a flip: if ``inner`` measured ``y`` of ``x``, this measured the same ``y`` of ``flip(x)``.

    That holds for any operator, so it is what `Physics.flipped` gives unless a physics has a mask or maps to flip.
    ``turn`` is as in `flip_image`, and may change in place.
    """

    def __init__(self, inner: Physics, turn: Tensor) -> None:
        super().__init__(inner.size)
        self.inner, self.turn = inner, turn
        self.modality, self.channels, self.noiseless = inner.modality, inner.channels, inner.noiseless
        self.noise_model = inner.noise_model

    def flip(self, x: Tensor) -> Tensor:
        return flip_image(x, self.turn)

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
        """`through_flip` at the present ``turn``."""
        return through_flip(network, y, self.inner, self.turn)


def through_flip(network: Reconstructor, y: Tensor, physics: Physics, turn: Tensor) -> Tensor:
    """What ``network`` makes of the mirrored image, mirrored back."""
    return flip_image(network(*physics.flipped(y, turn)), turn)


def in_turn(network: Reconstructor) -> Reconstructor:
    """``network`` through the next flip at each call."""
    turns = itertools.count()
    return lambda y, physics: through_flip(network, y, physics, y.new_tensor(next(turns)))
