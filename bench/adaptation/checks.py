"""Telling a user in one line why their network cannot work."""

import torch
from torch import Tensor, nn

from bench.adaptation.scans import Scans
from bench.engine import Engine
from bench.errors import UsageError
from bench.sources import first_line


def is_image(output: object, count: int, scans: Scans) -> bool:
    """Whether ``output`` is ``count`` images of the kind that the physics takes."""
    shape = (count, scans.physics.channels, *scans.physics.size)
    return isinstance(output, Tensor) and output.shape == shape and output.dtype == torch.float32


def check_backbone(model: nn.Module, scans: Scans) -> None:
    """Make one plain pass on a copy, for the first image."""
    name, y, physics = type(model).__name__, scans.y[:1], scans.physics_of([0])
    try:
        output = Engine(name="plain").singly().frozen(model, y.device)(y.clone(), physics)
    except torch.OutOfMemoryError:
        raise
    except Exception as error:  # the user's code may raise anything
        given = f"y of shape {tuple(y.shape)} and {physics.channels}-channel images"
        raise UsageError(f"{name} fails as model(y, physics), with {given}: {first_line(error)}") from error
    if not is_image(output, 1, scans):
        is_tensor = isinstance(output, Tensor)
        got = f"{output.dtype} of shape {tuple(output.shape)}" if is_tensor else f"a {type(output).__name__}"
        raise UsageError(f"{name} returns {got}; this physics takes float32 of {(1, physics.channels, *physics.size)}")
