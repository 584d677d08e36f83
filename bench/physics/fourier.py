"""The centred Fourier transform, and what a flip of the image does to its k-space."""

import torch
from torch import Tensor

PLANE = (-2, -1)


def centred_fft(x: Tensor) -> Tensor:
    """The orthonormal 2-D FFT with both origins at index ``n // 2``: ifftshift, FFT, fftshift."""
    return torch.fft.fftshift(torch.fft.fft2(torch.fft.ifftshift(x, PLANE), norm="ortho"), PLANE)


def centred_ifft(k: Tensor) -> Tensor:
    """The inverse of `centred_fft`."""
    return torch.fft.fftshift(torch.fft.ifft2(torch.fft.ifftshift(k, PLANE), norm="ortho"), PLANE)


def frequencies(length: int, device: torch.device) -> Tensor:
    """The frequency at each index of a centred axis, in cycles a pixel."""
    return (torch.arange(length, device=device) - length // 2) / length


def as_complex(y: Tensor) -> Tensor:
    """Join the first half of the channels, as real parts, to the second half."""
    return torch.complex(*y.chunk(2, 1))


def as_channels(k: Tensor) -> Tensor:
    """The inverse of `as_complex`."""
    return torch.cat([k.real, k.imag], 1)


def mirror(k: Tensor, axes: tuple[int, ...] = PLANE) -> Tensor:
    """Reflect centred k-space through its origin. At even sizes this is not a plain flip."""
    return k.flip(axes).roll([1 - k.shape[axis] % 2 for axis in axes], axes)


def _flipped_axes(turn: Tensor) -> dict[int, Tensor]:
    """Whether each axis is flipped, as a tensor, so that the host never has to read ``turn``."""
    return {-1: turn % 2 == 1, -2: turn % 4 >= 2}


def flip_image(x: Tensor, turn: Tensor) -> Tensor:
    """``turn`` is a scalar: 0 is no flip, 1 left to right, 2 top to bottom, 3 both, and so on round."""
    for axis, is_flipped in _flipped_axes(turn).items():
        x = torch.where(is_flipped, x.flip(axis), x)
    return x


def flip_mask(mask: Tensor, turn: Tensor) -> Tensor:
    """Where the samples lie after `flip_image`."""
    for axis, is_flipped in _flipped_axes(turn).items():
        mask = torch.where(is_flipped, mirror(mask, (axis,)), mask)
    return mask


def flip_kspace(y: Tensor, turn: Tensor) -> Tensor:
    """The samples after `flip_image`, in the layout of `as_channels`.

    An axis of even length is flipped about a point half a pixel before its origin, which adds a phase ramp.
    """
    height, width = y.shape[-2:]
    along = {-1: frequencies(width, y.device), -2: frequencies(height, y.device)[:, None]}
    cycles = y.new_zeros(())
    for axis, is_flipped in _flipped_axes(turn).items():
        if y.shape[axis] % 2 == 0:
            cycles = cycles + torch.where(is_flipped, along[axis], 0)
    return as_channels(as_complex(flip_mask(y, turn)) * torch.exp(2j * torch.pi * cycles))
