"""Where the echo lies in k-space. A partial echo, or a linear phase across the image, moves it off the centre."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.physics.espirit import SMALLEST_CALIBRATION
from bench.physics.fourier import frequencies

NEAR = 2  # points; an echo this close to the centre is left where it is

Offset = tuple[int, int]


def _box_means(values: Tensor, side: int) -> Tensor:
    """The mean of the square about each point, with zeros beyond the edges."""
    return F.avg_pool2d(values[None], side, 1, side // 2)[0, : len(values), : values.shape[1]]


def echo_offset(slices: Sequence[Tensor]) -> Offset:
    """The rows and columns from the centre to the echo's peak, for some slices (coils, H, W) of a volume.

    The peak is sought only where there are enough samples around it to calibrate with. If none has, it is (0, 0).
    """
    power = torch.stack([(k.real.square() + k.imag.square()).sum(0) for k in slices])
    can_calibrate = _box_means((power > 0).all(0).float(), SMALLEST_CALIBRATION) == 1
    if not can_calibrate.any():
        return 0, 0
    strength = _box_means(power.sqrt().sum(0), 3) * can_calibrate  # magnitudes, so that one spike counts for little
    row, column = divmod(int(strength.argmax()), strength.shape[1])
    down, across = row - strength.shape[0] // 2, column - strength.shape[1] // 2
    return (down, across) if max(abs(down), abs(across)) > NEAR else (0, 0)


def centre_echo(k: Tensor, offset: Offset) -> Tensor:
    """``k`` with its echo in the centre. What leaves at one edge enters at the other, so no magnitude changes."""
    return k.roll((-offset[0], -offset[1]), (-2, -1)) if any(offset) else k


def echo_phase(offset: Offset, like: Tensor) -> Tensor:
    """The phase (H, W), in radians, that `centre_echo` takes out of images like ``like``."""
    down, across = (frequencies(length, like.device) for length in like.shape[-2:])
    return 2 * torch.pi * (offset[0] * down[:, None] + offset[1] * across)
