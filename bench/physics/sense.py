"""Multi-coil MRI of complex images, in deepinv's layout."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from deepinv.physics import GaussianNoise, MultiCoilMRI
from torch import Tensor

from bench.errors import UsageError
from bench.physics.cartesian import Cartesian, checked_maps, checked_mask
from bench.physics.copies import private_copy, replaced
from bench.physics.fourier import PLANE, as_complex, centred_ifft, frequencies
from bench.streams import Streams

LINE_LIKE = 0.75  # a mask of lines fills this share of the points whose row and column it touches
ALWAYS_KEPT = 0.04  # cycles a pixel from the centre of k-space


class SENSE(Cartesian, MultiCoilMRI):
    """MRI of complex images with several coils, as a real scanner measures them.

    ``y_c = mask * F(sum over sets s of coil_maps_sc * x_s) + noise``, with ``F`` the centred orthonormal FFT.

    ``x`` is (B, 2, H, W), the real and imaginary parts; each further set of maps adds two channels. ``y`` is
    (B, 2, coils, H, W), and zero where nothing was sampled.

    It is a deepinv ``MultiCoilMRI``. As there, the attribute ``mask`` is (B, 2, H, W), and a ``mask=`` or
    ``coil_maps=`` that is passed to `A` or `A_adjoint` stays in force. So a network is given `for_network`.

    Args:
        mask: zeros and ones with the centre of k-space in the middle; (H, W), or (B, H, W) for one mask an image.
        coil_maps: complex; (coils, H, W), (B, coils, H, W) or (B, sets, coils, H, W), where B may be 1. The squared
            magnitudes of each set sum to at most 1 at each pixel.
        sigma: the deviation of the noise in each real component of ``y``; one number, or a positive one for each image.
    """

    coil_maps: Tensor

    def __init__(
        self, mask: Tensor | np.ndarray, coil_maps: Tensor | np.ndarray, sigma: float | Sequence[float] | Tensor = 0.0
    ) -> None:
        mask = torch.as_tensor(mask)
        mask = checked_mask(mask[:, 0] if mask.ndim == 4 else mask)
        super().__init__(mask.repeat(1, 2, 1, 1))
        maps = checked_maps(coil_maps, mask, ranks=(3, 4, 5))
        self.register_buffer("coil_maps", maps.squeeze(1) if maps.ndim == 5 else maps)
        self.sets = maps.shape[1] if maps.ndim == 5 else 1
        self.channels, self.img_size = 2 * self.sets, (2, *self.size)
        levels = torch.as_tensor(sigma, dtype=torch.float32).to(mask.device)
        self.noiseless = not levels.any()
        if levels.ndim > 1 or not (self.noiseless or (levels.isfinite() & (levels > 0)).all()):
            raise UsageError(f"sigma={sigma}: the noise level must be zero, or positive for every image")
        if levels.ndim and len({len(levels), len(maps), len(mask)} - {1}) > 1:
            raise UsageError(f"{len(levels)} noise levels for {max(len(maps), len(mask))} images; pass one for each")
        if levels.ndim:
            self.register_buffer("sigma", levels)
        else:
            self.sigma = float(sigma)  # type: ignore[arg-type]
        self.noise_model = GaussianNoise(levels)  # deepinv's networks read the noise level there

    def _derive(self) -> None:
        if isinstance(self.sigma, Tensor):
            self.noise_model = replaced(self.noise_model, sigma=self.sigma)

    def _maps_by_set(self) -> Tensor:
        """(B, sets, coils, H, W)."""
        return self.coil_maps if self.coil_maps.ndim == 5 else self.coil_maps[:, None]

    def to_coils(self, x: Tensor) -> Tensor:
        images = torch.complex(x[:, 0::2], x[:, 1::2])
        seen = self._maps_by_set() * images[:, :, None]
        return seen if self.sets == 1 else seen.sum(1, keepdim=True)

    def from_coils(self, images: Tensor) -> Tensor:
        combined = (self._maps_by_set().conj() * images).sum(2)
        return torch.stack([combined.real, combined.imag], 2).flatten(1, 2)

    def normal(self, x: Tensor) -> Tensor:
        """Sampling is a circular convolution of each coil's image, so only the mask needs its centre in the corner.

        A mask of whole columns needs no transform along them. Only a CPU looks for one, since a GPU would wait.
        """
        mask = torch.fft.ifftshift(self.mask[:, :1, None], PLANE)
        is_of_columns = mask.is_cpu and torch.equal(mask[..., 1:, :], mask[..., :-1, :])
        axes = PLANE[-1:] if is_of_columns else PLANE
        return self.from_coils(torch.fft.ifftn(torch.fft.fftn(self.to_coils(x), dim=axes) * mask, dim=axes))

    def hold_out_readouts(self, share: float, streams: Streams) -> tuple[Self, Self]:
        """As `hold_out`, but what a scanner measures together stays together: whole lines, if the mask is of lines.

        Filling in such lines is the task that the scan itself sets. A point between two measured ones is another.
        """
        mask = self.mask[:, :1].expand(len(streams.generators), -1, -1, -1)
        rows, columns = (mask.amax(axis, keepdim=True).mean(PLANE, keepdim=True) for axis in (-1, -2))
        is_of_lines = mask.mean(PLANE, keepdim=True) > LINE_LIKE * rows * columns
        of_columns, of_rows = is_of_lines & (rows >= columns), is_of_lines & (rows < columns)
        draw = streams.normal(mask)
        draw = torch.where(of_columns, draw[..., :1, :], torch.where(of_rows, draw[..., :1], draw))
        down, across = (frequencies(length, mask.device) for length in self.size)
        from_centre = torch.hypot(down[:, None] * ~of_columns, across * ~of_rows)
        held = torch.where((torch.special.ndtr(draw) < share) & (from_centre > ALWAYS_KEPT), self.mask, 0)
        return self._with(mask=self.mask - held), self._with(mask=held)

    def update_parameters(self, mask: Tensor | None = None, coil_maps: Tensor | None = None, **kwargs: Any) -> None:
        if mask is not None:
            self.mask = self.check_mask(mask).to(self.mask)
        if coil_maps is not None:
            self.coil_maps = self.check_coil_maps(coil_maps, three_d=False).to(self.coil_maps)

    def A(self, x: Tensor, mask: Tensor | None = None, coil_maps: Tensor | None = None, **kwargs: Any) -> Tensor:
        self.update_parameters(mask, coil_maps)
        return super().A(x)

    def A_adjoint(
        self, y: Tensor, mask: Tensor | None = None, coil_maps: Tensor | None = None, rss: bool = False, **kwargs: Any
    ) -> Tensor:
        """With ``rss``, the root of the sum of squares over the coils: (B, 1, H, W)."""
        self.update_parameters(mask, coil_maps)
        if rss:
            return torch.linalg.vector_norm(centred_ifft(as_complex(self.restrict(y))), dim=2)
        return super().A_adjoint(y)

    def for_network(self) -> Self:
        return private_copy(self)
