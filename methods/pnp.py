"""Plug-and-play proximal gradient descent with Nesterov's momentum: the fixed point of x = D(x - A^H (Ax - y)).

Source: section 3 of Chandler et al., CAMSAP 2023: step 1, from zero. Departures: the momentum restarts where it points
uphill or the residual grows, and the solve runs to a tolerance instead of for 100 iterations. ``consistent`` adds one
exact data-consistency step, which is the control for PnP-TTT, whose loss asks for just that.
"""

from typing import Any

from pydantic import PositiveFloat, PositiveInt

import bench


@bench.register("pnp")
class PnP(bench.BatchedMethod):
    label = "PnP"
    group = "Plug-and-play"
    needs = "denoiser"

    iterations: PositiveInt = 500
    tolerance: PositiveFloat = 1e-5
    consistent: bool = False

    def solve(self, model: Any, problem: bench.Problem) -> bench.Result:
        y, physics = problem.y, problem.physics
        equilibrium = bench.Equilibrium(problem.frozen(model), y, physics, self.iterations, self.tolerance)
        x = equilibrium.solve()
        notes = [{"residual": r, "converged": r < self.tolerance} for r in equilibrium.forward.residual.tolist()]
        return bench.Result(physics.make_consistent(x, y) if self.consistent else x, notes=notes)
