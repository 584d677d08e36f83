"""Finding the places inside any network where an image passes."""

import functools
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from bench.engine import Engine
from bench.models.remembering import EngineConv
from bench.physics.base import Physics


class _Call(NamedTuple):
    name: str
    callers: tuple[str, ...]
    image: Tensor | None


@torch.no_grad()
def image_modules(model: nn.Module, y: Tensor, physics: Physics) -> list[str]:
    """The names of the outermost modules whose output is always an image, found in one pass on a copy.

    A module that only gives the network's own output is passed over, in favour of those inside it.
    """
    network = Engine(name="plain").singly().frozen(model, y.device)
    shape, running, calls = (len(y), physics.channels, *physics.size), list[str](), list[_Call]()

    def enter(name: str, module: nn.Module, inputs: Any) -> None:
        running.append(name)

    def leave(module: nn.Module, inputs: Any, output: Any) -> None:
        is_image = isinstance(output, Tensor) and output.shape == shape and output.is_floating_point()
        is_image = is_image and not isinstance(module, EngineConv)  # it gives a correction, in the network's own units
        calls.append(_Call(running.pop(), tuple(running), output if is_image else None))

    for name, module in list(network.named_modules())[1:]:
        if not isinstance(module, torch.jit.ScriptModule):  # which takes no hooks
            module.register_forward_pre_hook(functools.partial(enter, name))
            module.register_forward_hook(leave)
    answer = network(y, physics)
    inner_images = {call.name for call in calls if call.image is not None and call.image is not answer}
    suitable = inner_images - {call.name for call in calls if call.image is None}
    outermost = (call.name for call in calls if call.name in suitable and suitable.isdisjoint(call.callers))
    return list(dict.fromkeys(outermost))
