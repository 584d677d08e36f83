"""The interface of a method, and what it declares to the runner."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from bench.settings import Settings

if TYPE_CHECKING:
    from torch import Tensor

    from bench.physics.base import Physics

Observe = Callable[[int, "Tensor"], None]
Redraw = Callable[[], "Tensor"]


@dataclass(frozen=True)
class Result:
    """What `Method.adapt` returns.

    Attributes:
        image: (B, 1, H, W).
        parameters: how many values were adapted for each image.
        notes: one mapping of plain values for each image, stored with its row. ``converged: False`` is reported.
    """

    image: "Tensor"
    parameters: int = 0
    notes: Sequence[Mapping[str, Any]] = ()


class Method(Settings):
    """A reconstruction method. Annotated attributes are its options; the class variables are its declarations."""

    name: ClassVar[str] = ""
    label: ClassVar[str] = ""  # the column's heading; the name if empty
    group: ClassVar[str] = "Model Adaptation"
    needs: ClassVar[str | None] = "backbone"  # a network's role: backbone, denoiser, or that of its own architecture
    modalities: ClassVar[tuple[str, ...]] = ("mri", "ct", "linear")  # linear: any other deepinv LinearPhysics
    redraws: ClassVar[bool] = False  # whether it supports the protocol `redrawn`
    search_space: ClassVar[Mapping[str, Sequence[Any]]] = {}
    full_budget: ClassVar[int] = 0  # the steps that its source takes
    settling_steps: ClassVar[int] = 0  # with fewer steps than this, its tuned rate is lowered in proportion
    recipe: ClassVar[Mapping[str, Any]] = {}  # how its source trains its own weights, as changes to the backbone's

    def planned_steps(self, redrawn: bool) -> int:
        """The steps that it will take: its option ``steps``, if it has one."""
        return getattr(self, "steps", 0)

    def own_training(self) -> Mapping[str, Any] | None:
        """What its own weights change in the backbone's recipe, ``objective`` included; None to use the backbone."""
        return None

    def adapt(
        self,
        model: Any,
        y: "Tensor",
        physics: "Physics",
        *,
        seeds: Sequence[int] | None = None,
        observe: Observe | None = None,
        redraw: Redraw | None = None,
    ) -> Result:
        """Reconstruct each image of ``y`` on its own, leaving ``model`` as it was.

        Args:
            seeds: one for each image, so that batching changes no result. By default each is 0.
            observe: called with a step's number and the current (B, 1, H, W) estimate; it only records.
            redraw: under the protocol ``redrawn``, returns a fresh measurement of the whole batch at each call.
        """
        raise NotImplementedError
