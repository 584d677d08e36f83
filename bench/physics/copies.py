"""Cheap copies of a physics, for those who change its tensors."""

import copy
from collections.abc import Mapping
from typing import Any

from torch import Tensor


def _cloned(tensors: Mapping[str, Tensor | None]) -> dict[str, Any]:
    return {name: None if tensor is None else tensor.detach().clone() for name, tensor in tensors.items()}


def private_copy(module: Any) -> Any:
    """A copy with buffers and parameters of its own. It shares the rest, which a deep copy may be unable to pickle."""
    if module is None:
        return None
    private = copy.copy(module)
    private._modules = {name: private_copy(child) for name, child in module._modules.items()}
    private._buffers = _cloned(module._buffers)
    private._parameters = _cloned(module._parameters)
    return private


def replaced(module: Any, **values: Any) -> Any:
    """A copy in which some attributes have new ``values``. It shares the other tensors."""
    changed = copy.copy(module)
    changed._modules, changed._buffers = dict(module._modules), dict(module._buffers)
    for name, value in values.items():
        setattr(changed, name, value)
    return changed
