"""Any deepinv ``LinearPhysics`` with Gaussian noise, as a `Physics`."""

import copy
from collections.abc import Mapping
from typing import Any, Self

import torch
from deepinv.physics import GaussianNoise, LinearPhysics, ZeroNoise
from torch import Tensor

from bench.errors import UsageError
from bench.physics.base import NOISELESS_DEVIATION, Physics
from bench.streams import Streams


def _cloned(tensors: Mapping[str, Tensor | None]) -> dict[str, Any]:
    return {name: None if tensor is None else tensor.detach().clone() for name, tensor in tensors.items()}


def _private_copy(module: Any) -> Any:
    """A copy with buffers and parameters of its own. It shares the rest, which a deep copy may be unable to pickle."""
    if module is None:
        return None
    private = copy.copy(module)
    private._modules = {name: _private_copy(child) for name, child in module._modules.items()}
    private._buffers = _cloned(module._buffers)
    private._parameters = _cloned(module._parameters)
    return private


def _sampled(operator: Any, image: Tensor) -> Tensor:
    """Which entries of a measurement depend on the image. One random image could give a zero by chance; two do not."""
    streams = Streams([0], "sampled")
    first, second = (operator.A(streams.normal(image)) for _ in range(2))
    return (first != 0) | (second != 0)


class Wrapped(Physics):
    """Passes the operator through, and weighs measurements by ``1 / |A|²``. ``y`` gives the shapes.

    A deepinv operator keeps whatever a call passes to it, such as ``mask=``, and networks rely on that within a pass.
    So they work on ``inner``, a copy, which becomes the operator as it was ``given`` again for each batch, each
    recorruption and each loss. The caller's own is never touched.
    """

    modality = "linear"
    capturable = False
    given: Any
    inner: Any

    def __init__(self, inner: Any, y: Tensor) -> None:
        kind = type(inner).__name__
        if not isinstance(inner, LinearPhysics):
            raise UsageError(f"{kind} is not a deepinv LinearPhysics, and the losses need a linear operator")
        noise = inner.noise_model
        if not isinstance(noise, GaussianNoise | ZeroNoise):
            raise UsageError(f"{kind} has {type(noise).__name__}; recorruption needs GaussianNoise, or no noise")
        sigma = torch.as_tensor(getattr(noise, "sigma", 0.0)).unique()
        inner = _private_copy(inner)
        image = inner.A_adjoint(y[:1])
        if len(sigma) > 1 or len(image) > 1:
            raise UsageError(f"{kind} differs from image to image; call adapt() for each with its own physics")
        if image.ndim != 4:
            raise UsageError(f"{kind} takes shape {tuple(image.shape)}; images here are (B, C, H, W)")
        super().__init__((image.shape[2], image.shape[3]))
        self.channels, self.sigma, self.noiseless = image.shape[1], float(sigma), not sigma
        self.register_buffer("_sampled", _sampled(inner, image))
        probe = Streams([0], "norm").normal(image)
        for _ in range(30):
            probe = inner.A_adjoint(inner.A(probe / probe.norm()))
        self._weight = 1 / float(probe.norm())
        self.given = inner
        self._restore()

    def _restore(self) -> None:
        self.inner = _private_copy(self.given)
        self.noise_model = self.inner.noise_model  # some networks read the noise level there

    def __getattr__(self, name: str) -> Any:
        """A model finds the operator's own attributes, such as its mask or filter."""
        try:
            return super().__getattr__(name)
        except AttributeError:
            if name.startswith("_") or name == "inner":
                raise
            return getattr(self.inner, name)

    def __setattr__(self, name: str, value: Any) -> None:
        """What a model found on the operator, it also sets there."""
        if name not in dir(self) and hasattr(getattr(self, "inner", None), name):
            setattr(self.inner, name, value)
        else:
            super().__setattr__(name, value)

    def update_parameters(self, **kwargs: Any) -> None:
        self.inner.update_parameters(**kwargs)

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
        return (self.sigma or NOISELESS_DEVIATION) * streams.normal(y) * self._sampled

    def recorrupt(self, y: Tensor, streams: Streams, alpha: float = 1.0) -> tuple[Tensor, Tensor]:
        self._restore()
        return super().recorrupt(y, streams, alpha)

    def misfit(self, x: Tensor, y: Tensor) -> Tensor:
        """Measurements may have any number of axes, such as one for the coils."""
        self._restore()
        return self.weigh((self.A(x) - y).square()).flatten(1).sum(1)

    def project_null(self, x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        self._restore()
        return super().project_null(x, *args, **kwargs)

    def subset(self, images: slice) -> Self:
        self._restore()
        return self
