"""Any deepinv ``LinearPhysics`` with Gaussian noise, as a `Physics`."""

from typing import Any

import torch
from deepinv.physics import GaussianNoise, LinearPhysics, ZeroNoise
from torch import Tensor

from bench.errors import UsageError
from bench.physics.base import NOISELESS_DEVIATION, Physics
from bench.streams import Streams


class Wrapped(Physics):
    """Passes the operator through, and weighs measurements by ``1 / |A|²``. ``y`` gives the shapes."""

    modality = "linear"
    capturable = False
    inner: Any

    def __init__(self, inner: Any, y: Tensor) -> None:
        kind = type(inner).__name__
        if not isinstance(inner, LinearPhysics):
            raise UsageError(f"{kind} is not a deepinv LinearPhysics, and the losses need a linear operator")
        noise = inner.noise_model
        if not isinstance(noise, GaussianNoise | ZeroNoise):
            raise UsageError(f"{kind} has {type(noise).__name__}; recorruption needs GaussianNoise, or no noise")
        sigma = torch.as_tensor(getattr(noise, "sigma", 0.0)).unique()
        image = inner.A_adjoint(y[:1])
        if len(sigma) > 1 or len(image) > 1:
            raise UsageError(f"{kind} differs from image to image; call adapt() for each with its own physics")
        if image.ndim != 4:
            raise UsageError(f"{kind} takes shape {tuple(image.shape)}; images here are (B, C, H, W)")
        super().__init__((image.shape[2], image.shape[3]))
        self.inner, self.channels, self.sigma, self.noiseless = inner, image.shape[1], float(sigma), not sigma
        probe = Streams([0], "norm", y.device).normal(image)
        for _ in range(30):
            probe = inner.A_adjoint(inner.A(probe / probe.norm()))
        self._weight = 1 / float(probe.norm())

    def __getattr__(self, name: str) -> Any:
        """A model finds the operator's own attributes, such as its mask or filter."""
        try:
            return super().__getattr__(name)
        except AttributeError:
            if name.startswith("_") or name == "inner":
                raise
            return getattr(self.inner, name)

    def A(self, x: Tensor, **kwargs: Any) -> Tensor:
        return self.inner.A(x, **kwargs)

    def A_adjoint(self, y: Tensor, **kwargs: Any) -> Tensor:
        return self.inner.A_adjoint(y, **kwargs)

    def A_dagger(self, *args: Any, **kwargs: Any) -> Tensor:
        return self.inner.A_dagger(*args, **kwargs)

    def prox_l2(self, *args: Any, **kwargs: Any) -> Tensor:
        return self.inner.prox_l2(*args, **kwargs)

    def weigh(self, y: Tensor) -> Tensor:
        return self._weight * y

    def start(self, y: Tensor) -> Tensor:
        return self.A_adjoint(self.weigh(y))

    def noise_like(self, y: Tensor, streams: Streams) -> Tensor:
        return (self.sigma or NOISELESS_DEVIATION) * streams.normal(y)
