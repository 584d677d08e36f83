"""Measured k-space as it is, as a problem; and the magnitude of its answer.

`bench.physics.preparation` does what a scanner's pipeline does. This leaves the coils and the scale as they are.
"""

import numpy as np
import torch
from torch import Tensor

from bench.data.spectra import central_crop
from bench.errors import UsageError
from bench.physics.cartesian import checked_mask
from bench.physics.coil_noise import LEAST_NOISE, noise_of
from bench.physics.espirit import espirit
from bench.physics.fourier import as_channels
from bench.physics.sense import SENSE


def noise_level(k: Tensor, mask: Tensor) -> float:
    """The deviation of the noise in each real component of k-space (coils, H, W), sampled at ``mask`` (H, W)."""
    return noise_of([k.cpu() * mask.cpu()]).level if (k * mask).any() else 0


def undersample(kspace: Tensor | np.ndarray, masks: Tensor | np.ndarray, sets: int = 1) -> tuple[Tensor, SENSE]:
    """The measurement and the physics of a scan that took only the samples in ``masks``.

    ``kspace`` is complex and centred, (B, coils, H, W); ``masks`` is (H, W) or (B, H, W). Each image's ``sets`` of
    coil maps and its noise level come from its own kept samples alone. Points that are zero in every coil were never
    measured, as in fastMRI's padded columns, and leave the mask.
    """
    kspace, masks = torch.as_tensor(kspace).to(torch.complex64), checked_mask(masks)
    if kspace.ndim != 4 or masks.shape[2:] != kspace.shape[2:] or len(masks) not in (1, len(kspace)):
        raise UsageError(
            f"k-space is (B, coils, H, W) and its masks (B, H, W); got {tuple(kspace.shape)} and "
            f"{tuple(masks[:, 0].shape)}"
        )
    masks = masks.to(kspace.device).expand(len(kspace), -1, -1, -1)
    kept = kspace * masks
    levels = [max(noise_level(k, mask[0]), LEAST_NOISE) for k, mask in zip(kept, masks, strict=True)]
    maps = torch.stack([espirit(k, mask[0], sets, noise=n) for k, mask, n in zip(kept, masks, levels, strict=True)])
    return as_channels(kept[:, None]), SENSE((kept != 0).any(1), maps, levels)


def magnitude(image: Tensor, size: tuple[int, int] | None = None) -> Tensor:
    """The magnitude (B, 1, H, W) of complex images, over all sets of maps, cropped at the centre to ``size``."""
    return central_crop(torch.linalg.vector_norm(image, dim=1, keepdim=True), size)
