"""One step of an optimiser on a network's moving parameters."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn, optim

from bench.errors import UsageError

# These have one kernel for all parameters, which can be part of a CUDA graph.
FUSED = (optim.Adam, optim.AdamW, optim.SGD)
# These treat each value on its own, so that many images' parameters can share a tensor.
ELEMENTWISE = (
    *FUSED,
    *(optim.Adadelta, optim.Adagrad, optim.Adamax, optim.ASGD, optim.NAdam, optim.RAdam, optim.RMSprop, optim.Rprop),
)


class Descent:
    """An optimiser with a rate for each parameter's name, which also notes the parameters that get no gradient.

    ``fused`` asks for the fused kernel where there is one. ``captured`` says that the steps will become a CUDA graph.
    """

    def __init__(
        self,
        network: nn.Module,
        kind: type[optim.Optimizer],
        rate_of: Callable[[str], float],
        options: dict[str, Any],
        *,
        fused: bool,
        captured: bool,
        decay: bool,
    ) -> None:
        self._owner = type(network).__name__
        self._unreached = {name: value for name, value in network.named_parameters() if value.requires_grad}
        if not self._unreached:
            raise UsageError(f"{self._owner} has none of the parameters that this method moves")
        self.values = sum(parameter.numel() for parameter in self._unreached.values())
        self._by_rate = defaultdict(list)
        for name, parameter in self._unreached.items():
            self._by_rate[rate_of(name)].append(parameter)
        like = next(iter(self._unreached.values()))
        if fused and kind in FUSED:
            options = options | {"fused": True}
        if captured and kind is not optim.SGD:
            options = options | {"capturable": like.is_cuda}
        # A graph keeps the value of a number, so there a rate that changes has to be a tensor.
        as_rate = like.new_tensor if captured and decay else float
        groups = [{"params": group, "lr": as_rate(rate)} for rate, group in self._by_rate.items()]
        self._optimiser = kind(groups, **options)

    def step(self, loss: Callable[[], Tensor]) -> None:
        """Descend on the sum of ``loss()``."""
        self._optimiser.zero_grad()
        with torch.enable_grad():
            total = loss().sum()
            if not total.requires_grad:
                raise UsageError(f"the output of {self._owner} has no gradient: it runs under no_grad")
            total.backward()
        self._unreached = {name: value for name, value in self._unreached.items() if value.grad is None}
        self._optimiser.step()

    def lower_rates(self, steps: int) -> None:
        """By as much as brings them to zero in ``steps`` calls."""
        for group, rate in zip(self._optimiser.param_groups, self._by_rate, strict=True):
            group["lr"] -= rate / steps

    def check_all_reached(self) -> None:
        """A parameter that never got a gradient was not adapted, though it would be counted so."""
        if names := list(self._unreached):
            others = f" and {len(names) - 3} more" if len(names) > 3 else ""
            raise UsageError(
                f"{', '.join(names[:3])}{others} in {self._owner} never got a gradient, so cannot be adapted: "
                "the loss does not depend on it. Use it in the network's output, remove it, or do not move it"
            )
