"""One step of an optimiser on a network's moving parameters."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn, optim
from torch.optim.lr_scheduler import LambdaLR

from bench.errors import UsageError

# These have one kernel for all parameters, which can be part of a CUDA graph.
FUSED = (optim.Adam, optim.AdamW, optim.SGD)
# These start from a state of zeros.
RESTARTABLE = (optim.Adam, optim.AdamW)
# These treat each value on its own, so that many images' parameters can share a tensor.
ELEMENTWISE = (
    *FUSED,
    *(optim.Adadelta, optim.Adagrad, optim.Adamax, optim.ASGD, optim.NAdam, optim.RAdam, optim.RMSprop, optim.Rprop),
)


class Descent:
    """An optimiser with a rate for each parameter's name, which also notes the parameters that get no gradient.

    ``fused`` asks for the fused kernel where there is one. ``captured`` says that the steps will become a CUDA graph.
    With ``decay_steps``, `lower_rates` brings the rates to zero in that many calls.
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
        decay_steps: int,
    ) -> None:
        self._owner = type(network).__name__
        self._unreached = {name: value for name, value in network.named_parameters() if value.requires_grad}
        if not self._unreached:
            raise UsageError(f"{self._owner} has none of the parameters that this method moves")
        self._moving = list(self._unreached.values())
        self.values = sum(parameter.numel() for parameter in self._moving)
        by_rate = defaultdict(list)
        for name, parameter in self._unreached.items():
            by_rate[rate_of(name)].append(parameter)
        like = self._moving[0]
        if fused and kind in FUSED and all(p.is_floating_point() and p.is_contiguous() for p in self._moving):
            options = options | {"fused": True}
        if captured and kind is not optim.SGD:
            options = options | {"capturable": like.is_cuda}
        # A graph keeps the value of a number, so there a rate that changes has to be a tensor.
        as_rate = like.new_tensor if captured and decay_steps else float
        groups = [{"params": group, "lr": as_rate(rate)} for rate, group in by_rate.items()]
        self._optimiser = kind(groups, **options)
        self._schedule = LambdaLR(self._optimiser, lambda done: 1 - done / decay_steps) if decay_steps else None

    def restart(self) -> None:
        """Make a `RESTARTABLE` optimiser as good as new, in the same memory."""
        for state in self._optimiser.state.values():
            for tensor in state.values():
                tensor.zero_()
        if self._schedule:
            self._schedule = LambdaLR(self._optimiser, self._schedule.lr_lambdas)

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

    def lower_rates(self) -> None:
        """Call this after each step, outside any graph."""
        if self._schedule:
            self._schedule.step()

    def overlook_unreached(self) -> None:
        """For a network that has parameters which its output does not use: they are not counted. It must use some."""
        if len(self._unreached) < len(self._moving):
            self.values -= sum(parameter.numel() for parameter in self._unreached.values())
            self._unreached = {}

    def check_all_reached(self) -> None:
        """A parameter that never got a gradient was not adapted, though it would be counted so."""
        if names := list(self._unreached):
            others = f" and {len(names) - 3} more" if len(names) > 3 else ""
            raise UsageError(
                f"{', '.join(names[:3])}{others} in {self._owner} never got a gradient, so cannot be adapted: "
                "the loss does not depend on it. Use it in the network's output, remove it, or do not move it"
            )
