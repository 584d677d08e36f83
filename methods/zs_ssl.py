"""ZS-SSL: all weights learn to predict some k-space samples from the others, and stop on a validation set.

Source: Yaman, Hosseini and Akçakaya, "Zero-Shot Self-Supervised Learning for MRI Reconstruction", ICLR 2022. A fifth of
the samples validate. At each step 40 % of the rest form the loss, a normalised L1 plus L2, and the others the input.
The answer is one pass on all samples. Departures: it starts from the backbone, as in the source's transfer learning; a
sample goes with its mirror point, and the centre of k-space always stays in the input; each step has a new split.
"""

from typing import Annotated, Any

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor, nn

import bench

Share = Annotated[float, Field(gt=0, lt=1)]


@bench.register("zs_ssl")
class ZSSSL(bench.FittedMethod):
    label = "ZS-SSL"
    modalities = ("mri",)
    full_budget = 7500
    search_space = {"lr": (1e-6, 3e-6, 1e-5, 3e-5, 1e-4, 5e-4), "loss_share": (0.1, 0.2, 0.4)}

    variant: bench.Variant = "tuned"
    steps: NonNegativeInt = 7500
    lr: NonNegativeFloat = 5e-4
    validation_share: Share = 0.2
    loss_share: Share = 0.4
    epoch: PositiveInt = 25  # steps from one validation to the next
    patience: PositiveInt = 25  # epochs

    def network(self, model: Any, problem: bench.Problem) -> nn.Module:
        return problem.copy(model, lambda name: True, if_used=True)

    def learn(self, network: nn.Module, model: Any, problem: bench.Problem) -> list[dict[str, int]]:
        y, stop = problem.y, bench.EarlyStop(network, problem.y, self.patience)
        rest, validating = problem.per_slice(lambda: problem.physics.hold_out(self.validation_share, problem.streams))

        def error(seen: bench.Physics, unseen: bench.Physics) -> Tensor:
            x = network(seen.restrict(y), seen)
            return bench.losses.relative_error(x, y, unseen, 1) + bench.losses.relative_error(x, y, unseen, 2)

        problem.fit(
            network,
            lambda: error(*rest.hold_out(self.loss_share, problem.streams)),
            steps=self.steps,
            lr=self.lr,
            static=False,
            stop=stop,
            validation=lambda: error(rest, validating),
            every=self.epoch,
        )
        stop.restore()
        return [{"stopped_at": min(int(epoch) * self.epoch, self.steps)} for epoch in stop.best.tolist()]
