import numpy as np
import pytest
import torch

from bench.physics.coils import birdcage_maps


@pytest.fixture(scope="session")
def clean_kspace(images):
    """``clean_kspace(coils, size)``: noiseless k-space of a real scan inside an oval, whose image has peak 1."""

    def simulate(coils, size=(96, 80)):
        down, across = torch.linspace(-1, 1, size[0])[:, None], torch.linspace(-1, 1, size[1])
        x = (0.2 + images(size, 1)[0, 0]) * (torch.hypot(down, across) < 0.8)
        maps = birdcage_maps(coils, size) if coils > 1 else torch.ones(1, *size)
        coil_images = np.fft.ifftshift((maps * x / x.max() * torch.exp(1j * down * across)).numpy(), (1, 2))
        return torch.from_numpy(np.fft.fftshift(np.fft.fft2(coil_images, norm="ortho"), (1, 2))).to(torch.complex64)

    return simulate


@pytest.fixture(scope="session")
def noise_like():
    """``noise_like(k, level, colouring)``: complex noise with that deviation in each component, mixed between coils."""

    def draw(k, level, colouring=None):
        white = torch.view_as_complex(torch.randn(*k.shape, 2, generator=torch.Generator().manual_seed(0)))
        return level * (white if colouring is None else torch.einsum("ab,b...->a...", colouring, white))

    return draw


@pytest.fixture(scope="session")
def colouring_of():
    """``colouring_of(coils)``: a matrix that makes the coils' noise unequal and correlated, at the same mean power."""

    def make(coils):
        mixing = torch.randn(coils, coils, dtype=torch.complex64, generator=torch.Generator().manual_seed(1))
        colouring = torch.linspace(0.6, 1.6, coils)[:, None] * (torch.eye(coils) + 0.4 * mixing / coils**0.5)
        return colouring * coils**0.5 / colouring.norm()

    return make
