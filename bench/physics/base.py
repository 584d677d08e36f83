"""What a method may ask of any physics, so that none branches on the modality."""

import copy
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, Self

import torch
from deepinv.physics import LinearPhysics
from torch import Tensor

from bench.errors import UsageError
from bench.hashing import derive_seed
from bench.physics.linear import Map, apply_linear, conjugate_gradients, dot
from bench.streams import Streams

NOISELESS_DEVIATION = 2 / 255

Images = slice | list[int]  # some images of a batch


class Physics(LinearPhysics):
    """A deepinv ``LinearPhysics`` on (B, channels, H, W) images that also knows its noise and its null space.

    ``A(x)`` scans images without noise, and ``A_adjoint(y)`` is its adjoint. Measurements are compared under a
    weighting ``W``, which `weigh` applies. It is chosen so that ``A^H W A`` is close to a projection, and step sizes
    and loss weights then mean the same for every modality.
    """

    modality: str
    noiseless: bool
    channels = 1
    capturable = True  # whether its operators can be part of a CUDA graph

    def __init__(self, size: tuple[int, int]) -> None:
        super().__init__()
        self.size = size

    def noise_like(self, y: Tensor, streams: Streams) -> Tensor:
        """Zero-mean noise with the covariance of the noise in ``y``; of deviation 2/255 if there is none."""
        raise NotImplementedError

    def corrupt(self, clean: Tensor, streams: Streams) -> Tensor:
        """A noisy measurement, given the clean one."""
        return clean if self.noiseless else clean + self.noise_like(clean, streams)

    def measure(self, x: Tensor, seed: int | Sequence[int] = 0) -> Tensor:
        """Simulate a scan of ``x``. Each image gets its own noise, from ``seed`` or from its own entry of a list."""
        if x.ndim != 4 or tuple(x.shape[1:]) != (self.channels, *self.size):
            raise UsageError(
                f"images have shape {tuple(x.shape)}; this physics takes (B, {self.channels}, *{self.size})"
            )
        seeds = [derive_seed(int(seed), i) for i in range(len(x))] if isinstance(seed, int | Integral) else seed
        if len(seeds) != len(x):
            raise UsageError(f"{len(seeds)} seeds for {len(x)} images; pass one seed, or one for each image")
        clean = self.on(x.device).A(x)
        # Noise is drawn on the CPU, so that every device sees the same scan.
        return self.on(torch.device("cpu")).corrupt(clean.cpu(), Streams(seeds, "measure")).to(x.device)

    def noise(self, x: Tensor, **kwargs: Any) -> Tensor:
        """The noise of deepinv's ``physics(x)``: fresh at each call, seeded by torch's global generator."""
        return self.corrupt(x, Streams(torch.randint(2**62, (len(x),)).tolist(), "measure"))

    def recorrupt(self, y: Tensor, streams: Streams, alpha: float = 1.0) -> tuple[Tensor, Tensor]:
        """Split ``y`` into an input ``y + alpha e`` and a target ``y - e / alpha``, whose noises are uncorrelated.

        Without measurement noise the input gets a deviation of 2/255, and the target is ``y`` itself.
        """
        noise = self.noise_like(y, streams)
        return (y + noise, y) if self.noiseless else (y + alpha * noise, y - noise / alpha)

    def start(self, y: Tensor) -> Tensor:
        """The image that a network starts from: zero-filling in MRI, and filtered back-projection in CT."""
        return self.A_adjoint(y)

    def restrict(self, y: Tensor) -> Tensor:
        """``y`` with zeros wherever this physics takes no sample: a network's input after `hold_out`."""
        return y

    def weigh(self, y: Tensor) -> Tensor:
        """``W y``."""
        return y

    def misfit(self, x: Tensor, y: Tensor) -> Tensor:
        """How far each image is from explaining its measurement: ``|Ax - y|²``, weighted by ``W``."""
        residual = self.A(x) - y
        return dot(residual, self.weigh(residual))

    def normal(self, x: Tensor) -> Tensor:
        """``A^H W A x``."""
        return self.A_adjoint(self.weigh(self.A(x)))

    def gradient(self, y: Tensor) -> Map:
        """A function that gives half the gradient of `misfit` at an image ``x``, which is ``A^H W (Ax - y)``."""
        back = self.A_adjoint(self.weigh(y))
        return lambda x: self.normal(x) - back

    def project_null(self, x: Tensor, damping: float = 0.02, iterations: int = 12) -> Tensor:
        """The part of ``x`` that the scan does not see: ``damping (A^H W A + damping)^-1 x``."""

        def solve(b: Tensor) -> Tensor:
            return conjugate_gradients(lambda v: self.normal(v) + damping * v, damping * b, iterations)

        return apply_linear(x, solve, solve)

    def make_consistent(self, x: Tensor, y: Tensor) -> Tensor:
        """The image nearest to ``x`` that fits ``y``."""
        return x - conjugate_gradients(lambda v: self.normal(v) + 1e-3 * v, self.gradient(y)(x), 12)

    def proximal(self, x: Tensor, y: Tensor, rho: Tensor | float) -> Tensor:
        """The minimum over ``v`` of ``|Av - y|² + rho |v - x|²``."""
        return x - conjugate_gradients(lambda v: self.normal(v) + rho * v, self.gradient(y)(x), 8)

    def hold_out(self, share: float, streams: Streams) -> tuple[Self, Self]:
        """Split the measured samples at random into a physics that keeps most, and one with the held-out ``share``."""
        raise UsageError(f"samples cannot be held out of {self.modality} measurements")

    def subset(self, images: Images) -> Self:
        """The physics of some images of a batch."""
        return self

    def flipped(self, y: Tensor, turn: Tensor) -> tuple[Tensor, "Physics"]:
        """The measurement and the physics that the same scan of the mirrored image would have.

        ``turn`` is a scalar: 0 is no flip, 1 left to right, 2 top to bottom, 3 both. The host never reads it.
        """
        from bench.physics.flips import Flipped  # a subclass of this one

        return y, Flipped(self, turn)

    def for_network(self) -> Self:
        """The physics for one pass of a network, which may change its mask or its maps as deepinv's do."""
        return self

    def on(self, device: torch.device) -> Self:
        """This physics, or a copy of it on ``device``."""
        return self if all(buffer.device == device for buffer in self.buffers()) else copy.deepcopy(self).to(device)

    def check(self, y: Tensor) -> None:
        """Refuse a ``y`` that this physics cannot have measured."""
        shape = self.on(y.device).A(torch.zeros(1, self.channels, *self.size, device=y.device)).shape
        if y.shape[1:] != shape[1:] or shape[0] not in (1, len(y)) or not len(y) or y.dtype != torch.float32:
            raise UsageError(f"y is {y.dtype} of shape {tuple(y.shape)}; this physics gives float32 of {tuple(shape)}")
        if not y.isfinite().all():
            raise UsageError("y holds NaN or infinite values")


Reconstructor = Callable[[Tensor, Physics], Tensor]
