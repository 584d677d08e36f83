"""PnP-TTT: the denoiser's weights move to minimise |A x* - y|² at plug-and-play's fixed point x*.

Source: Chandler, Shoushtari, Liu, Asif and Kamilov, "Overcoming Distribution Shifts in Plug-and-Play Methods with
Test-Time Training", CAMSAP 2023: implicit gradients, Nesterov forward, Anderson backward, SGD. That the loss is a sum
is unconfirmed. The paper reports the step with the best PSNR, which no method can know; a suite gets that with
``oracle: true``. Here ``stop`` is one of:

``fixed``     The weights after the last step.
``held_out``  Adapt without a share of the samples, keep the weights that predict those best, then solve with all.
"""

from typing import Annotated, Any, Literal

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

import bench


@bench.register("pnp_ttt")
class PnPTTT(bench.BatchedMethod):
    label = "PnP-TTT"
    group = "Plug-and-play"
    needs = "denoiser"
    full_budget = 50
    search_space = {"lr": (1e-7, 3e-7, 1e-6, 3e-6, 1e-5, 3e-5, 1e-4, 3e-4, 1e-3)}

    variant: bench.Variant = "tuned"
    steps: NonNegativeInt = 50
    lr: NonNegativeFloat = 1e-5
    iterations: PositiveInt = 100
    last_iterations: PositiveInt = 500
    tolerance: PositiveFloat = 1e-5
    warm_start: bool = True  # without it, each solve takes all its iterations from zero, as in the paper
    stop: Literal["fixed", "held_out"] = "fixed"
    held_out: Annotated[float, Field(gt=0, lt=1)] = 0.05

    def solve(self, model: Any, problem: bench.Problem) -> bench.Result:
        network, y = problem.copy(model, lambda name: True), problem.y
        physics, held = problem.physics, None
        if self.stop == "held_out":
            physics, held = physics.hold_out(self.held_out, problem.streams)
        equilibrium = bench.Equilibrium(network, y, physics, self.iterations, self.tolerance, self.warm_start)
        stop, residuals = bench.EarlyStop(network, y), list[Tensor]()

        def settle() -> None:
            x, step = equilibrium.solve(), len(residuals)
            residuals.append(torch.stack([equilibrium.forward.residual, equilibrium.adjoint.residual]))
            problem.observe(step, lambda: x)
            if held is not None:
                stop.offer(held.misfit(x, y))

        def loss() -> Tensor:
            settle()
            return physics.misfit(equilibrium.attach(), y)

        problem.fit(network, loss, steps=self.steps, lr=self.lr, optimiser=torch.optim.SGD, static=False, curve=False)
        settle()
        if held is not None:
            stop.restore()
        last = bench.Equilibrium(network, y, problem.physics, self.last_iterations, self.tolerance)
        image = last.solve(start=equilibrium.forward.x)
        notes = [
            {"residual": residual, "converged": residual < self.tolerance, "forward": forward, "adjoint": adjoint[1:]}
            | ({} if held is None else {"stopped_at": int(step)})
            for residual, (forward, adjoint), step in zip(
                last.forward.residual.tolist(), torch.stack(residuals).permute(2, 1, 0).tolist(), stop.best, strict=True
            )
        ]
        return bench.Result(image, problem.adapted, notes=notes)
