"""Taking over what was made for the batch before, so that its CUDA graph can be replayed for the next.

A graph reads fixed memory. So the next batch's values are written into the old tensors, and the graph is replayed only
if its step would read just the same objects.
"""

from collections import deque
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from types import FunctionType
from typing import Any

from torch import Tensor, nn

from bench.errors import UsageError

# PyTorch's own bookkeeping in a module, and the names of the kernels that a stack has run on so far.
NOT_SETTINGS = {"kernels", *vars(nn.Module())} - {"training"}


def tensors_in(value: Any) -> list[Tensor]:
    """Those in a tensor, a module such as a physics, or a tuple or list of such."""
    if isinstance(value, Tensor):
        return [value]
    if isinstance(value, nn.Module):
        named = (*value.named_parameters(remove_duplicate=False), *value.named_buffers(remove_duplicate=False))
        return [tensor for _, tensor in named]
    if isinstance(value, tuple | list):
        return [tensor for item in value for tensor in tensors_in(item)]
    raise UsageError(f"per_slice and kept take tensors, physics and tuples of them, and got a {type(value).__name__}")


def overwrite(targets: Sequence[Tensor], sources: Sequence[Tensor]) -> None:
    for target, source in zip(targets, sources, strict=True):
        target.detach().copy_(source.detach())


def same(first: Any, second: Any) -> bool:
    """Whether two values are equal constants, one object, or collections of such. Two tensors never are."""
    if first is second:
        return True
    if type(first) is not type(second) or isinstance(first, Tensor):
        return False
    if isinstance(first, dict):
        return same(list(first.items()), list(second.items()))
    if isinstance(first, tuple | list):
        return len(first) == len(second) and all(map(same, first, second))
    return isinstance(first, Hashable) and first == second


def _layout(value: Any) -> Any:
    """All about ``value`` but the numbers in `tensors_in` it."""
    if isinstance(value, Tensor):
        return [value.shape, value.dtype, value.device, value.requires_grad]
    if isinstance(value, nn.Module):
        settings = {name: setting for name, setting in vars(value).items() if name not in NOT_SETTINGS}
        parts = {**value._parameters, **value._buffers, **value._modules}
        return [type(value), settings, {name: _layout(part) for name, part in parts.items()}]
    return list(map(_layout, value)) if isinstance(value, tuple | list) else value


def closed_over(function: Callable[..., Any]) -> list[Any]:
    """``function``'s code and all that it closes over, with the same for each function among that."""
    found, waiting, seen = [], list[Any]([function]), set()
    while waiting:
        value = waiting.pop()
        if not isinstance(value, FunctionType):
            found.append(value)
        elif value not in seen:
            seen.add(value)
            found += [value.__code__, value.__defaults__, value.__kwdefaults__]
            for cell in value.__closure__ or ():
                with suppress(ValueError):  # a variable that was never set
                    waiting.append(cell.cell_contents)
    return found


class Reuse:
    """What one batch leaves to the next, which asks for it in the same order. The first mismatch drops the rest."""

    def __init__(self) -> None:
        self._earlier, self._present = deque[Any](), deque[Any]()

    def start_batch(self) -> None:
        self._earlier, self._present = self._present, deque()

    def forget(self) -> None:
        self._earlier.clear()
        self._present.clear()

    def take(self, suits: Callable[[Any], bool]) -> Any:
        """What the batch before left at this point, if it ``suits``; or else None."""
        if self._earlier and suits(self._earlier[0]):
            return self._earlier.popleft()
        self._earlier.clear()
        return None

    def leave[T](self, value: T) -> T:
        self._present.append(value)
        return value

    def in_place[T](self, value: T) -> T:
        """The earlier value with the numbers of ``value``, if they differ in nothing else; otherwise ``value``."""
        earlier = self.take(lambda earlier: same(_layout(earlier), _layout(value)))
        if earlier is None:
            return self.leave(value)
        overwrite(tensors_in(earlier), tensors_in(value))
        return self.leave(earlier)
