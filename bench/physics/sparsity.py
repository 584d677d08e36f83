"""Transforms in which images are sparse, and a solver for least squares with L1 penalties on them."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pywt
import torch
import torch.nn.functional as F
from torch import Tensor

from bench.physics.linear import Map


class Penalty(NamedTuple):
    """``weight |forward(x)|₁``. ``bound`` is at least the transform's squared norm."""

    forward: Map
    adjoint: Map
    bound: float
    weight: Tensor | float


def differences(weight: Tensor | float) -> Penalty:
    """Anisotropic total variation: the differences between neighbours, down and across."""

    def forward(x: Tensor) -> Tensor:
        return torch.cat([F.pad(x.diff(dim=2), (0, 0, 0, 1)), F.pad(x.diff(dim=3), (0, 1))], 1)

    def adjoint(u: Tensor) -> Tensor:
        down, across = u.chunk(2, 1)
        return -F.pad(down[:, :, :-1], (0, 0, 1, 1)).diff(dim=2) - F.pad(across[..., :-1], (1, 1)).diff(dim=3)

    return Penalty(forward, adjoint, 8, weight)


def _analysis(length: int, like: Tensor) -> Tensor:
    """One level as an orthogonal matrix, coarse part first. At an odd length the last sample passes through."""
    matrix, even = np.eye(length), length - length % 2
    matrix[:even, :even] = np.vstack(pywt.dwt(np.eye(even), "db2", "periodization", axis=0))
    return torch.from_numpy(matrix).to(like)


def wavelets(weight: Tensor | float, like: Tensor, levels: int = 4) -> Penalty:
    """The orthogonal transform with Daubechies' four taps, for images like ``like``."""
    steps = [
        [_analysis(side >> level, like) for side in like.shape[2:]]
        for level in range(levels)
        if min(like.shape[2:]) >> level > 1
    ]

    def apply(x: Tensor, pairs: Sequence[Sequence[Tensor]]) -> Tensor:
        x = x.clone()
        for rows, columns in pairs:
            corner = x[..., : len(rows), : len(columns)]
            corner.copy_(rows @ corner @ columns.T)
        return x

    back = [[matrix.T for matrix in pair] for pair in reversed(steps)]
    return Penalty(lambda x: apply(x, steps), lambda u: apply(u, back), 1, weight)


def dual_descent(gradient: Map, step: Tensor | float, dual_step: Tensor | float) -> Callable[[Tensor, Tensor], Tensor]:
    """A ``descend`` for one run of `primal_dual` that gives the misfit ``|Ax - y|² / 2`` a dual variable too.

    It costs one ``gradient`` of the misfit, where a proximal step with several coils takes many. With ``|A| <= 1`` it
    converges if ``step dual_step`` and the penalties' share of that product add up to at most 1.
    """
    previous: Tensor | None = None
    back: Tensor | float = 0.0  # the adjoint of the dual variable

    def descend(x: Tensor, pull: Tensor) -> Tensor:
        nonlocal previous, back
        ahead, previous = x if previous is None else 2 * x - previous, x
        back = (back + dual_step * gradient(ahead)) / (1 + dual_step)
        return x - step * (back + pull)

    return descend


def primal_dual(
    x: Tensor,
    descend: Callable[[Tensor, Tensor], Tensor],
    penalties: Sequence[Penalty],
    dual_step: Tensor | float,
    iterations: int,
) -> Iterator[Tensor]:
    """``x`` and its iterates toward the minimum of a smooth term plus ``penalties`` (Chambolle and Pock; Condat).

    ``descend(x, pull)`` takes a step, proximal or along the gradient, on the smooth term plus ``<pull, x>``.
    """
    yield x
    ahead, duals = x, [x.new_zeros(())] * len(penalties)
    for _ in range(iterations):
        duals = [
            (dual + dual_step * penalty.forward(ahead)).clamp(-penalty.weight, penalty.weight)  # type: ignore[arg-type]
            for dual, penalty in zip(duals, penalties, strict=True)
        ]
        pull = torch.stack([penalty.adjoint(dual) for dual, penalty in zip(duals, penalties, strict=True)]).sum(0)
        previous, x = x, descend(x, pull)
        ahead = 2 * x - previous
        yield x
