"""Fixed points of plug-and-play proximal gradient descent, and their implicit gradients."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from bench.physics.base import Physics
from bench.physics.linear import Map, dot, per_image

MEMORY = 8  # iterates that Anderson acceleration mixes


class Solution(NamedTuple):
    """``residual`` is ``|T(x) - x| / |T(x)|`` for each image."""

    x: Tensor
    residual: Tensor


def _residual(x: Tensor, mapped: Tensor) -> Tensor:
    return (dot(mapped - x, mapped - x) / dot(mapped, mapped).clamp_min(1e-30)).sqrt()


def nesterov(operator: Map, x: Tensor, iterations: int, tolerance: float) -> Solution:
    """Iterate with Nesterov's momentum, restarting it where it points uphill (O'Donoghue and Candès 2015).

    It also restarts where the residual grows: a denoiser's Jacobian is not symmetric, and momentum can then oscillate.
    Each image stops on its own once its residual is below ``tolerance``.
    """
    ahead, t = x, x.new_ones(len(x))
    residual = torch.full_like(t, torch.inf)
    for _ in range(iterations):
        mapped, active = operator(ahead), residual >= tolerance
        last, residual = residual, torch.where(active, _residual(ahead, mapped), residual)
        t = torch.where((dot(mapped - ahead, mapped - x) < 0) | (residual > last), 1, t)
        previous, x = x, torch.where(per_image(active), mapped, x)
        before, t = t, (1 + (1 + 4 * t**2).sqrt()) / 2
        ahead = x + per_image((before - 1) / t) * (x - previous)
        if not (residual >= tolerance).any():
            break
    return Solution(x, residual)


def anderson(operator: Map, x: Tensor, iterations: int, tolerance: float) -> Solution:
    """Anderson acceleration, returning each image's best iterate.

    The regulariser is relative to the residuals' size: a fixed one stalls the solve once they are small.
    """
    values, errors = (x.new_zeros(len(x), MEMORY, x[0].numel()) for _ in range(2))
    best = Solution(x, x.new_full((len(x),), torch.inf))
    for index in range(iterations):
        mapped = operator(x)
        residual = _residual(x, mapped)
        better = (residual < best.residual) & (best.residual >= tolerance)
        best = Solution(torch.where(per_image(better), mapped, best.x), torch.where(better, residual, best.residual))
        if not (best.residual >= tolerance).any():
            break
        values[:, index % MEMORY], errors[:, index % MEMORY] = mapped.flatten(1), (mapped - x).flatten(1)
        kept = min(index + 1, MEMORY)
        gram = (errors[:, :kept] @ errors[:, :kept].mT).double()
        gram += torch.diag_embed(1e-5 * gram.diagonal(0, 1, 2) + 1e-60)
        weights = torch.linalg.solve_ex(gram, torch.ones_like(gram[..., :1])).result.mT
        x = ((weights / weights.sum(2, keepdim=True)).to(x) @ values[:, :kept]).view_as(x)
    return best


class Equilibrium:
    """The fixed point of ``T(x) = denoiser(x - A^H W (Ax - y))``, as the denoiser's weights change.

    With ``warm`` each solve starts from the last and stops at its tolerance. Without it each starts from zero
    and takes all its iterations, as in the paper. Memory does not depend on their number.
    """

    def __init__(
        self,
        denoiser: nn.Module,
        y: Tensor,
        physics: Physics,
        iterations: int,
        tolerance: float,
        warm: bool = True,
        adjoint_tolerance: float = 1e-2,
    ) -> None:
        self.denoiser, self.iterations, self.warm = denoiser, iterations, warm
        self.tolerance, self.adjoint_tolerance = (tolerance, adjoint_tolerance) if warm else (0.0, 0.0)
        self._gradient = physics.gradient(y)
        self._zero = y.new_zeros(len(y), physics.channels, *physics.size)
        self.forward = self.adjoint = Solution(self._zero, y.new_zeros(len(y)))

    def _operator(self, x: Tensor) -> Tensor:
        return self.denoiser(x - self._gradient(x))

    @torch.no_grad()
    def solve(self, start: Tensor | None = None) -> Tensor:
        """The fixed point for the denoiser as it is now."""
        if start is None:
            start = self.forward.x if self.warm else self._zero
        self.forward = nesterov(self._operator, start, self.iterations, self.tolerance)
        return self.forward.x

    def attach(self) -> Tensor:
        """The last fixed point as a function of the weights; on the way back, ``v`` becomes ``u = J^T u + v``."""
        point = self.forward.x.detach().requires_grad_()
        frozen = {name: value.detach() for name, value in self.denoiser.named_parameters()}
        linearised = torch.func.functional_call(self.denoiser, frozen, point - self._gradient(point))

        def solve_adjoint(v: Tensor) -> Tensor:
            def operator(u: Tensor) -> Tensor:
                return torch.autograd.grad(linearised, point, u, retain_graph=True)[0] + v

            start = self.adjoint.x if self.warm else self._zero
            self.adjoint = anderson(operator, start, self.iterations, self.adjoint_tolerance)
            return self.adjoint.x

        mapped = self._operator(self.forward.x)
        mapped.register_hook(solve_adjoint)
        return mapped
