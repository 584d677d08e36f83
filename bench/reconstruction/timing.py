"""How long a reconstruction will take, from one short pass over one of its slices."""

import time
from typing import Any

from torch import Tensor, nn

from bench.adaptation.batched import BatchedMethod
from bench.adaptation.fitted import FittedMethod
from bench.adaptation.method import Method
from bench.adaptation.problem import Problem
from bench.hardware import synchronise
from bench.physics.base import Physics

TIMED_STEPS = 2


class _OnePass(BatchedMethod):
    name = "the backbone"

    def solve(self, model: Any, problem: Problem) -> Tensor:
        return problem.frozen(model)(problem.y, problem.physics)


def _seconds(method: Method, model: nn.Module | None, y: Tensor, physics: Physics) -> float:
    """On a GPU the second of two calls is timed, since the first also starts the libraries."""
    for _ in range(1 if y.is_cpu else 2):
        began = time.perf_counter()
        method.adapt(model, y, physics)
        synchronise(y.device)
    return time.perf_counter() - began


def expected_seconds(
    method: Method, model: nn.Module | None, y: Tensor, physics: Physics
) -> tuple[float, float] | None:
    """Those of one fit, and of one slice's answer. None for a method that has no short pass to time."""
    if method.needs == "backbone":
        one_pass = fitting_pass = _seconds(_OnePass(), model, y, physics)
        if isinstance(method, FittedMethod) and (pieces := method.pieces(y, physics)):
            fitting_pass = _seconds(_OnePass(), model, pieces[0][:1], pieces[1].subset(slice(0, 1)))
        fit, answer = method.planned_passes(physics)
        return fitting_pass * fit, one_pass * answer
    steps = method.planned_steps(False)
    if steps <= TIMED_STEPS or "steps" not in type(method).model_fields:
        return None
    short = method.model_copy(update={"steps": TIMED_STEPS}, deep=True)
    return _seconds(short, model, y, physics) * steps / TIMED_STEPS, 0


def in_words(seconds: float) -> str:
    if seconds < 100:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
