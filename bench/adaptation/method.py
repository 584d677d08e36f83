"""The interface of a method, and what it declares to the runner."""

import functools
import inspect
import shutil
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from bench.settings import Settings

if TYPE_CHECKING:
    from torch import Tensor

    from bench.engine import Engine
    from bench.physics.base import Physics

Observe = Callable[[int, "Tensor"], None]
Redraw = Callable[[], "Tensor"]
# The type of an option `variant`. The registry reads it: with `paper`, it leaves out the tuned defaults.
Variant = Literal["tuned", "paper"]

OPTIONAL_KEYWORDS = ("groups", "engine")


def unknown_keywords(adapt: Callable[..., Any]) -> set[str]:
    """The optional keywords of `Method.adapt` that a plugin's ``adapt`` does not take."""
    parameters = inspect.signature(adapt).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    return set() if takes_any else set(OPTIONAL_KEYWORDS) - parameters.keys()


def ignoring_unknown(adapt: Callable[..., Any]) -> Callable[..., Any]:
    """``adapt``, which may now be passed the optional keywords that it does not take."""
    ignored = unknown_keywords(adapt)

    @functools.wraps(adapt)
    def call(*args: Any, **kwargs: Any) -> Any:
        return adapt(*args, **{key: value for key, value in kwargs.items() if key not in ignored})

    return call if ignored else adapt


@dataclass(frozen=True)
class Result:
    """What `Method.adapt` returns.

    Attributes:
        image: (B, channels, H, W).
        parameters: how many values were adapted for each image, or for each group.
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
    fits_groups: ClassVar[bool] = False  # whether it fits the images of a group once, together
    as_measured: ClassVar[bool] = False  # whether measured k-space reaches it unprepared, and its answer stays as it is
    program: ClassVar[str | None] = None  # one that it calls; where that is not installed, a run leaves it out
    search_space: ClassVar[Mapping[str, Sequence[Any]]] = {}
    full_budget: ClassVar[int] = 0  # the steps that its source takes
    settling_steps: ClassVar[int] = 0  # with fewer steps than this, its tuned rate is lowered in proportion
    recipe: ClassVar[Mapping[str, Any]] = {}  # how its source trains its own weights, as changes to the backbone's

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        if "adapt" in vars(cls):
            if "groups" in unknown_keywords(cls.adapt):
                cls.fits_groups = False
            cls.adapt = ignoring_unknown(cls.adapt)  # type: ignore[method-assign]

    @classmethod
    def lacks_program(cls) -> bool:
        """Whether it calls a ``program`` that is not installed."""
        return cls.program is not None and shutil.which(cls.program) is None

    def planned_steps(self, redrawn: bool) -> int:
        """The steps that it will take: its option ``steps``, if it has one."""
        return getattr(self, "steps", 0)

    def planned_passes(self, physics: "Physics") -> tuple[float, float]:
        """About how long one fit and one image's answer take, in frozen passes of its backbone. A step counts three."""
        return 3 * self.planned_steps(False), 1

    def can_fit_groups(self) -> bool:
        """Whether it ``fits_groups`` with its present options."""
        return self.fits_groups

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
        groups: Sequence[Hashable] | None = None,
        engine: "Engine | None" = None,
    ) -> Result:
        """Reconstruct the images of ``y``, leaving ``model`` as it was. A plugin need not take the last two keywords.

        Args:
            seeds: one for each image, so that batching changes no result. By default each is 0.
            observe: called with a step's number and the current estimate of all images; it only records.
            redraw: under the protocol ``redrawn``, returns a fresh measurement of the whole batch at each call.
            groups: a label for each image. A method that ``fits_groups`` fits those with one label once, together.
                No group affects another. By default, and for any other method, each image is alone.
            engine: how networks are computed; by default, as was asked when ``model`` was loaded.
        """
        raise NotImplementedError
