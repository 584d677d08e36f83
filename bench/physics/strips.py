"""Cutting a scan of whole lines into strips, each of which is a small scan of its own."""

import torch.nn.functional as F
from torch import Tensor

from bench.physics.fourier import as_channels, as_complex, centred_fft, centred_ifft
from bench.physics.sense import SENSE

LEAST_KEPT = 0.9  # of the mask's density; a mask of scattered points keeps next to nothing
FAINT = 0.1  # of the strips' mean energy; a fainter strip holds little but noise


def _mask_of_strip(mask: Tensor, axis: int, width: int) -> Tensor:
    """A strip's k-space is coarser along ``axis``. A sample counts if all those that it stands for were measured."""
    size = list(mask.shape[-2:])
    size[axis] = width
    return -F.adaptive_max_pool2d(-mask[:, :1], size)


def _cut(planes: Tensor, axis: int, width: int) -> Tensor:
    """As many strips as fit, from the middle. They follow each other on the first axis, an image's together."""
    count, spare = divmod(planes.shape[axis], width)
    return (
        planes.narrow(axis, spare // 2, count * width)
        .unflatten(axis, (count, width))
        .movedim(axis - 1, 1)
        .flatten(0, 1)
    )


def strips(y: Tensor, physics: SENSE, width: int) -> tuple[Tensor, SENSE] | None:
    """The scans of strips that are ``width`` pixels along the readout, without those that show nothing.

    A line of k-space is measured whole, so nothing aliases along the readout, and the strips are independent. Returns
    None if the masks are not of lines, or if the images are too small to hold two strips.
    """
    for axis in (-2, -1):
        count, mask = y.shape[axis] // width, _mask_of_strip(physics.mask, axis, width)
        if count > 1 and mask.mean() >= LEAST_KEPT * physics.mask.mean():
            break
    else:
        return None
    mask = mask.expand(len(y), -1, -1, -1).repeat_interleave(count, 0)
    maps = _cut(physics.coil_maps.expand(len(y), *physics.coil_maps.shape[1:]), axis, width)
    images = _cut(centred_ifft(as_complex(physics.restrict(y))), axis, width)
    y_of_strips = as_channels(centred_fft(images)) * mask[:, :, None]
    sigma = (
        physics.sigma.expand(len(y)).repeat_interleave(count) if isinstance(physics.sigma, Tensor) else physics.sigma
    )
    energies = y_of_strips.square().flatten(1).sum(1)
    bright = (energies >= FAINT * energies.mean()).nonzero()[:, 0].tolist()
    return y_of_strips[bright], SENSE(mask, maps, sigma).subset(bright)
