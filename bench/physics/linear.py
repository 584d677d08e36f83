"""Linear maps with a known adjoint, and a linear solver that never synchronises with the host."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

Map = Callable[[Tensor], Tensor]


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, operator: Map, adjoint: Map) -> Tensor:
        ctx.maps = adjoint, operator
        return operator(x)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return apply_linear(grad, *ctx.maps), None, None


def apply_linear(x: Tensor, operator: Map, adjoint: Map) -> Tensor:
    """``operator(x)``, differentiable to any order through ``adjoint``, storing nothing for the backward pass."""
    return _Linear.apply(x, operator, adjoint)


def dot(a: Tensor, b: Tensor) -> Tensor:
    """The inner product of each image of ``a`` with the same image of ``b``: (B, ...) -> (B,)."""
    product = a * b
    return product.sum(tuple(range(1, product.ndim))) if product.ndim > 1 else product


def per_image(values: Tensor, rank: int = 4) -> Tensor:
    """One value for each image, or one for all, shaped to broadcast against a batch with ``rank`` axes."""
    return values.reshape(-1, *[1] * (rank - 1))


def conjugate_gradients(operator: Map, b: Tensor, iterations: int) -> Tensor:
    """Solve ``operator(x) = b`` for each image, with a fixed count of iterations; ``operator`` is positive definite."""
    x, residual, direction = torch.zeros_like(b), b, b
    energy = dot(b, b)
    for _ in range(iterations):
        mapped = operator(direction)
        step = per_image(energy / dot(direction, mapped).clamp_min(1e-30), b.ndim)
        x, residual = x + step * direction, residual - step * mapped
        previous, energy = energy, dot(residual, residual)
        direction = residual + per_image(energy / previous.clamp_min(1e-30), b.ndim) * direction
    return x
