"""What all Cartesian MRI shares: the operator, the noise, held-out samples and flips."""

from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from bench.errors import UsageError
from bench.physics.base import NOISELESS_DEVIATION, Images, Physics
from bench.physics.copies import replaced
from bench.physics.fourier import (
    as_channels,
    as_complex,
    centred_fft,
    centred_ifft,
    flip_image,
    flip_kspace,
    flip_mask,
    mirror,
)
from bench.physics.linear import per_image
from bench.physics.masks import CENTRE_RADIUS
from bench.streams import Streams


def checked_mask(mask: Tensor | np.ndarray) -> Tensor:
    """``mask`` as float32 of shape (1, 1, H, W), or (B, 1, H, W) where each image has its own."""
    mask = torch.as_tensor(mask).float()
    if mask.ndim < 2 or ((mask != 0) & (mask != 1)).any():
        raise UsageError(f"a mask is (H, W) or (B, H, W) and holds only 0 and 1; got shape {tuple(mask.shape)}")
    return mask.reshape(-1, 1, *mask.shape[-2:])


def checked_maps(maps: Tensor | np.ndarray, mask: Tensor, ranks: tuple[int, ...] = (3, 4)) -> Tensor:
    """``maps`` as complex64 on the device of ``mask``, with a first axis for the images."""
    maps, size = torch.as_tensor(maps).to(mask.device, torch.complex64), tuple(mask.shape[-2:])
    if maps.ndim not in ranks or tuple(maps.shape[-2:]) != size or not maps.abs().square().sum(-3).max() <= 1.01:
        raise UsageError(f"coil maps are (coils, *{size}), with a sum of squares of at most 1; got {tuple(maps.shape)}")
    maps = maps[None] if maps.ndim == 3 else maps
    if len({len(maps), len(mask)} - {1}) > 1:
        raise UsageError(f"{len(mask)} masks and coil maps for {len(maps)} images; pass one, or one for each image")
    return maps


def of_images(values: Tensor, images: Images) -> Tensor:
    """The entries of some images, or the single entry that all images share."""
    return values if len(values) == 1 else values[images]


def held_out(mask: Tensor, share: float, streams: Streams, with_mirrors: bool = False) -> Tensor:
    """A random ``share`` of the samples in ``mask``, for each image. The centre of k-space is never among them."""
    draw = streams.normal(mask[:, :1].expand(len(streams.generators), -1, -1, -1))
    uniform = torch.special.ndtr(draw)
    if with_mirrors:
        uniform = torch.special.ndtr(torch.maximum(draw, mirror(draw))) ** 2
    rows, columns = (torch.fft.fftshift(torch.fft.fftfreq(n, device=draw.device)) for n in mask.shape[-2:])
    is_outside_centre = torch.hypot(rows[:, None], columns) > CENTRE_RADIUS
    return torch.where((uniform < share) & is_outside_centre, mask, 0)


class Cartesian(Physics):
    """``y = mask * F(coil images of x) + noise``, with ``F`` the centred orthonormal FFT.

    A subclass says how an image becomes coil images: `SENSE` in general, `MRI` for a real image and one coil.
    """

    modality = "mri"
    real_images = False
    mask: Tensor
    sigma: Any

    def __init__(self, mask: Tensor) -> None:
        super().__init__((mask.shape[-2], mask.shape[-1]))
        self.register_buffer("mask", mask)

    def to_coils(self, x: Tensor) -> Tensor:
        """What each coil sees of ``x``, shaped as `as_complex` makes ``y``."""
        raise NotImplementedError

    def from_coils(self, images: Tensor) -> Tensor:
        """The adjoint of `to_coils`."""
        raise NotImplementedError

    def A(self, x: Tensor, **kwargs: Any) -> Tensor:
        return self.restrict(as_channels(centred_fft(self.to_coils(x))))

    def A_adjoint(self, y: Tensor, **kwargs: Any) -> Tensor:
        return self.from_coils(centred_ifft(as_complex(self.restrict(y))))

    def restrict(self, y: Tensor) -> Tensor:
        return y * (self.mask if y.ndim == 4 else self.mask[:, :, None])

    def weigh(self, y: Tensor) -> Tensor:
        """Whatever ``y`` holds outside the mask does not count."""
        return self.restrict(y)

    def noise_like(self, y: Tensor, streams: Streams) -> Tensor:
        deviation = NOISELESS_DEVIATION if self.noiseless else self.sigma
        if isinstance(deviation, Tensor):
            deviation = per_image(deviation, y.ndim)
        return deviation * self._unit_noise(y, streams)

    def _unit_noise(self, y: Tensor, streams: Streams) -> Tensor:
        return self.restrict(streams.normal(y))

    def hold_out(self, share: float, streams: Streams) -> tuple[Self, Self]:
        """The centre of k-space (0.085 cycles a pixel) always stays. For real images a point goes with its mirror."""
        held = held_out(self.mask, share, streams, with_mirrors=self.real_images)
        return self._with(mask=self.mask - held), self._with(mask=held)

    def subset(self, images: Images) -> Self:
        tensors = {name: self._buffers.get(name) for name in ("mask", "coil_maps", "sigma")}
        return self._with(**{name: of_images(value, images) for name, value in tensors.items() if value is not None})

    def flipped(self, y: Tensor, turn: Tensor) -> tuple[Tensor, Self]:
        changed = {"mask": flip_mask(self.mask, turn)}
        if hasattr(self, "coil_maps"):
            changed["coil_maps"] = flip_image(self.get_buffer("coil_maps"), turn)
        return flip_kspace(y, turn), self._with(**changed)

    def _with(self, **tensors: Tensor) -> Self:
        """A copy with other tensors. They are not checked, since a check would wait for the device."""
        changed: Self = replaced(self, **tensors)
        changed._derive()
        return changed

    def _derive(self) -> None:
        """Compute whatever follows from the mask, the maps and the noise level."""
