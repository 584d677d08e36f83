"""Adapting in two steps: fit a state to a group of images, then apply it."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from torch import Tensor, nn

from bench.adaptation.batched import BatchedMethod
from bench.adaptation.groups import GroupProblem
from bench.adaptation.method import Result
from bench.adaptation.problem import Problem
from bench.adaptation.scans import Part, Scans, joined, with_notes
from bench.adaptation.state import State
from bench.engine import Engine
from bench.errors import UsageError
from bench.models.network import weights_digest
from bench.physics.base import Physics

Notes = Sequence[Mapping[str, Any]]


def _moving(network: nn.Module, engine: Engine) -> dict[str, Tensor]:
    """Views of the moving parameters of one image or group, with the same shapes on every engine."""
    found = {name: value.detach() for name, value in network.named_parameters() if value.requires_grad}
    return {name: value[0] for name, value in found.items()} if engine.batches else found


def _backbone(model: nn.Module | None) -> str:
    return "" if model is None else weights_digest(model)


class FittedMethod(BatchedMethod):
    """A method that writes `network`, `learn` and perhaps `answer`. It can then fit groups, and save its fits.

    All that `learn` passes to `answer` must be in the moving parameters of the network.
    """

    fits_groups: ClassVar[bool] = True

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        """A group never goes through `solve`, so a subclass with its own keeps each image apart unless it says so."""
        super().__pydantic_init_subclass__(**kwargs)
        if "solve" in vars(cls) and "fits_groups" not in vars(cls):
            cls.fits_groups = False

    def network(self, model: Any, problem: Problem) -> nn.Module:
        """A `Problem.copy` of ``model``."""
        raise NotImplementedError

    def learn(self, network: nn.Module, model: Any, problem: Problem) -> Notes | None:
        """Move ``network`` with `Problem.fit`. It may return notes, one mapping for each image of ``problem.y``."""
        raise NotImplementedError

    def answer(self, network: nn.Module, model: Any, problem: Problem) -> Tensor | Result:
        """The images that the fitted ``network`` gives for ``problem.y``. By default, one pass."""
        return network(problem.y, problem.physics)

    def pieces(self, y: Tensor, physics: Physics) -> tuple[Tensor, Physics] | None:
        """Smaller scans for `learn` to take as a group, in place of these images; or None, for the images."""
        return None

    def solve(self, model: Any, problem: Problem) -> Tensor | Result:
        network = self.network(model, problem)
        notes = self.learn(network, model, problem) or ()
        return self._answer(network, model, problem.adapted, notes, problem)

    def fit(
        self,
        model: Any,
        y: Tensor,
        physics: Physics,
        *,
        seeds: Sequence[int] | None = None,
        engine: Engine | None = None,
    ) -> State:
        """Fit all images of ``y`` as one group, leaving ``model`` as it was."""
        if not self.can_fit_groups():
            raise UsageError(f"{self.name} does not fit groups with these options, so it has no state; call adapt()")
        scans = self._scans(model, y, physics, seeds)

        def work(engine: Engine) -> State:
            self._check_own_backbone(model, scans)
            problem = self._problem_of_group(scans, scans.everything, engine)
            network = self.network(model, problem)
            (notes,) = self.learn(network, model, problem) or [{}]
            parameters = {name: value.cpu().contiguous() for name, value in _moving(network, engine).items()}
            return State(parameters, self.name, self.model_dump(mode="json"), _backbone(model), problem.adapted, notes)

        return self._on_engine(work, model, scans, engine)

    def apply(
        self,
        model: Any,
        state: State,
        y: Tensor,
        physics: Physics,
        *,
        seeds: Sequence[int] | None = None,
        engine: Engine | None = None,
    ) -> Result:
        """Reconstruct any scans, of any size, with a ``state`` that was fitted from ``model``. Nothing is fitted."""
        if state.method != self.name:
            raise UsageError(f"this state was fitted by {state.method}, so {self.name} cannot apply it")
        scans = self._scans(model, y, physics, seeds)
        if state.backbone != _backbone(model):
            raise UsageError("this state was fitted from other weights; pass the backbone that it was fitted from")

        def work(engine: Engine) -> Result:
            self._check_own_backbone(model, scans)
            problem = scans.problem([0], engine)
            network = self.network(model, problem)
            with problem.faster(network):  # as in the fit, the first pass has the weights that it started from
                self._load(state, _moving(network, engine))
            notes = {**state.notes, **problem.computed_with}
            return self._answer_all(network, model, state.adapted, notes, scans, scans.everything, engine).result

        return self._on_engine(work, model, scans, engine)

    def _load(self, state: State, moving: Mapping[str, Tensor]) -> None:
        ours, theirs = ({name: value.shape for name, value in each.items()} for each in (moving, state.parameters))
        if ours != theirs:
            raise UsageError(
                f"this state holds other parameters than {self.name} moves with these options; "
                "use bench.get_method(state.method, **state.options)"
            )
        for name, value in moving.items():
            value.copy_(state.parameters[name])

    def _solve_groups(self, model: Any, scans: Scans, groups: list[list[int]], engine: Engine) -> list[Part]:
        """Images that are alone share batches. Each larger group is fitted by itself, as is an image in `pieces`."""
        self._check_own_backbone(model, scans)

        def is_larger(group: list[int]) -> bool:
            return len(group) > 1 or self.pieces(scans.y[group], scans.physics_of(group)) is not None

        larger = [group for group in groups if self.can_fit_groups() and is_larger(group)]
        if larger and scans.redraw:
            raise UsageError("the protocol redrawn adapts each image alone, and takes no groups")
        alone = super()._solve_groups(model, scans, [group for group in groups if group not in larger], engine)
        return [*alone, *(self._solve_group(model, scans, group, engine) for group in larger)]

    def _problem_of_group(self, scans: Scans, images: list[int], engine: Engine) -> Problem:
        reuse, seeds = self._reuse(scans, engine), [scans.seeds[image] for image in images]
        whole = scans.y[images], scans.physics_of(images)
        pieces = self.pieces(*whole)
        if pieces is None and len(images) == 1:
            return scans.problem(images, engine, reuse=reuse)
        return GroupProblem(*(pieces or whole), seeds, engine, reuse)

    def _solve_group(self, model: Any, scans: Scans, images: list[int], engine: Engine) -> Part:
        """A point of the curve costs a pass for every slice, so there are only the first and the last."""
        problem, curve = self._problem_of_group(scans, images, engine), {}
        network = self.network(model, problem)

        def record(step: int) -> None:
            if scans.watched:
                outputs = scans.in_batches(lambda batch: network(batch.y, batch.physics), images, engine)
                curve[step] = joined(outputs).result.image

        record(0)
        (learned,) = self.learn(network, model, problem) or [{}]
        record(self.planned_steps(False))
        notes = {**learned, **problem.computed_with}
        return self._answer_all(network, model, problem.adapted, notes, scans, images, engine)._replace(curve=curve)

    def _answer_all(
        self,
        network: nn.Module,
        model: Any,
        adapted: int,
        notes: Mapping[str, Any],
        scans: Scans,
        images: list[int],
        engine: Engine,
    ) -> Part:
        """All ``images`` share the network's parameters, and the notes of its fit."""
        part = joined(scans.in_batches(functools.partial(self._answer, network, model, adapted, ()), images, engine))
        return part._replace(result=with_notes(part.result, [notes] * len(images)))

    def _answer(self, network: nn.Module, model: Any, adapted: int, notes: Notes, problem: Problem) -> Result:
        answer = self.answer(network, model, problem)
        result = answer if isinstance(answer, Result) else Result(answer)
        return with_notes(replace(result, parameters=adapted), notes)
