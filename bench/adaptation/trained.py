"""Methods that are a network of their own, trained on the backbone's data and not adapted."""

from collections.abc import Mapping
from typing import Any, ClassVar

from torch import Tensor

from bench.adaptation.batched import BatchedMethod
from bench.adaptation.problem import Problem


class Trained(BatchedMethod):
    """A method that is one pass of a network of its own. It declares its ``recipe``, and the network that it ``needs``.

    Attributes:
        training: changes to the recipe, such as fewer steps or a smaller shape.
    """

    group = "Supervised"
    modalities: ClassVar[tuple[str, ...]] = ("mri", "ct")

    training: dict[str, Any] = {}

    def own_training(self) -> Mapping[str, Any]:
        return {**self.recipe, **self.training}

    def solve(self, model: Any, problem: Problem) -> Tensor:
        return problem.frozen(model)(problem.y, problem.physics)
