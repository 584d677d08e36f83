"""Multi-coil MRI, with the image's phase in the coil maps so that the image itself is real."""

from typing import Any, Literal, Self

import numpy as np
import torch
from torch import Tensor

from bench.errors import UsageError
from bench.physics.base import Physics
from bench.physics.mri import MRI, centred_fft, centred_ifft


def birdcage_maps(coils: int, size: tuple[int, int]) -> Tensor:
    """SigPy's simulated ring of coils, with unit sum of squares: complex (coils, H, W)."""
    import sigpy.mri

    return torch.from_numpy(sigpy.mri.birdcage_maps((coils, *size), dtype=np.complex64))


class CoilMRI(MRI):
    """``y_c = mask * F(maps_c * x) + noise``. ``y`` is (B, 2 coils, H, W): all real parts, then all imaginary parts.

    ``maps`` is complex, (coils, H, W) or (B, coils, H, W), and its squared magnitudes sum to at most 1 at each pixel.
    """

    _maps: Tensor

    def __init__(
        self,
        mask: Tensor | np.ndarray,
        maps: Tensor | np.ndarray,
        sigma: float = 0.0,
        noise_model: Literal["complex", "real"] = "complex",
    ) -> None:
        super().__init__(mask, sigma, noise_model)
        maps = torch.as_tensor(maps).to(self.mask.device, torch.complex64)
        if maps.ndim not in (3, 4) or tuple(maps.shape[-2:]) != self.size or maps.abs().square().sum(-3).max() > 1.01:
            raise UsageError(
                f"coil maps are (coils, *{self.size}), with a sum of squares of at most 1; got {tuple(maps.shape)}"
            )
        self.register_buffer("_maps", maps.reshape(-1, *maps.shape[-3:]))

    def A(self, x: Tensor, **kwargs: Any) -> Tensor:
        k = centred_fft(self._maps * x)
        return torch.cat([k.real, k.imag], 1) * self.mask

    def A_adjoint(self, y: Tensor, **kwargs: Any) -> Tensor:
        return (self._maps.conj() * centred_ifft(torch.complex(*(y * self.mask).chunk(2, 1)))).real.sum(1, keepdim=True)

    # The single-coil shortcuts rest on A^H A being a convolution, which it no longer is.
    normal = Physics.normal
    project_null = Physics.project_null
    make_consistent = Physics.make_consistent
    proximal = Physics.proximal

    def subset(self, images: slice) -> Self:
        mask, maps = (tensor if len(tensor) == 1 else tensor[images] for tensor in (self.mask, self._maps))
        return type(self)(mask, maps, self.sigma, self.noise_kind)

    def _with_mask(self, mask: Tensor) -> Self:
        return type(self)(mask, self._maps, self.sigma, self.noise_kind)
