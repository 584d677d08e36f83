"""The requested method and its network: one fit for a volume, and the answer for a slice."""

import copy
import functools
import uuid
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

import bench
from bench.adaptation.batched import BatchedMethod
from bench.adaptation.fitted import FittedMethod
from bench.adaptation.method import Method
from bench.adaptation.state import State
from bench.devices import choose_device
from bench.engine import ACTIVATIONS_PER_PIXEL, engine_of, is_known
from bench.errors import UsageError
from bench.hashing import digest, file_digest
from bench.models.backbones import names_code, open_backbone
from bench.models.loading import load_model
from bench.models.network import Network
from bench.models.recompute import recomputing
from bench.models.zoo import model_path
from bench.physics.base import Physics
from bench.reconstruction.kspace import Images
from bench.reconstruction.request import Request
from bench.reconstruction.scan import Slice
from bench.reconstruction.timing import expected_seconds
from bench.registry import get_method, load_file, method_class, method_code

CPU_ACTIVATION_BYTES = 4 * 2**30  # a CPU that runs out of memory kills the process, and raises nothing
DEFAULT_BACKBONES = {"mri": "general", "ct": "ct"}


def _default_weights(method: Method, modality: str) -> str:
    if method.needs == "denoiser":
        return "prior_natural"
    if method.needs != "backbone":
        raise UsageError(f"{method.name} needs backbone=FILE, from: python -m bench train --method {method.name}")
    return DEFAULT_BACKBONES[modality]


def _activations_fit(model: nn.Module, pixels: int, device: torch.device) -> bool:
    """Whether one image can be adapted without `recomputing`, by the shipped backbone's needs."""
    needed = pixels * ACTIVATIONS_PER_PIXEL * engine_of(model).dtype(device).itemsize
    return needed <= (torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else CPU_ACTIVATION_BYTES)


def _requested_method(request: Request, state: State | None) -> Method:
    """A saved state brings its method and its options."""
    for plugin in request.plugins:
        load_file(Path(plugin))
    name = request.method or (state.method if state else "auto")
    if state and name != state.method:
        raise UsageError(f"{request.state} was fitted by {state.method}, so {name} cannot apply it")
    options = {**state.options, **request.options} if state else dict(request.options)
    if request.steps is not None and "steps" in method_class(name).model_fields:
        options["steps"] = request.steps
    return get_method(name, **options)


class Solver:
    """For scans of one ``modality``.

    Attributes:
        saved: the state that the request names, which takes the place of any fit.
        fits_once: whether one fit serves a volume's slices.
        weights: the name or the path of the network, if the method needs one.
    """

    def __init__(self, request: Request, modality: str) -> None:
        self.saved = State.load(request.state) if request.state else None
        self.method = method = _requested_method(request, self.saved)
        self._request, self._device = request, choose_device(request.device)
        self.fits_once = isinstance(method, FittedMethod) and method.can_fit_groups() and request.fit == "volume"
        if not self.fits_once:
            why = "fit=slice was given" if request.fit == "slice" else f"{method.name} has none"
            request.refuse(["state", "save_state"], f"is for one fit that serves a volume, and {why}")
        if self.saved:
            request.refuse(["save_state", "steps"], "is for a new fit, and state= takes its place")

        self.weights: str | None = None
        self._model: nn.Module | None = None
        self._weights_identity: str | None = None
        if method.needs and request.backbone and names_code(request.backbone):
            own = open_backbone(request.backbone)
            self.weights, self._weights_identity = own.name, own.identity
            self._model = own.load(device=self._device, precision=request.precision)
        elif method.needs:
            self.weights = str(request.backbone or _default_weights(method, modality))
            self._weights_identity = file_digest(model_path(self.weights))
            self._model = load_model(self.weights, device=self._device, precision=request.precision)
        self._model_for = functools.cache(self._sized_model)

    @property
    def images(self) -> Images:
        """What the network takes on k-space. The user's own gets what deepinv's expect."""
        if isinstance(self._model, Network):
            return "sets" if self._model.takes_complex_images else "real"
        return "sets" if self._model is None else "complex"

    @property
    def identity(self) -> str:
        """A hash of all that a result depends on, short of the scan."""
        return digest(
            bench.__version__,
            self._request.model_dump(mode="json", exclude={"save_state"}),
            self.method.model_dump(mode="json"),
            method_code(type(self.method)) or uuid.uuid4().hex,  # code with no file is never taken for the same
            self._weights_identity,
            self._request.state and file_digest(Path(self._request.state).expanduser()),
        )

    def can_share_threads(self, state: State | None) -> bool:
        """Whether slices may be solved side by side: nothing is fitted for each, and no global state is at play."""
        is_short = state is not None or not self.method.planned_steps(False)
        is_pure = isinstance(self.method, BatchedMethod) and (self._model is None or is_known(self._model))
        return self._device.type == "cpu" and is_short and is_pure

    def _sized_model(self, size: tuple[int, int]) -> nn.Module | None:
        fits = self._model is None or _activations_fit(self._model, size[0] * size[1], self._device)
        return self._model if fits or self._model is None else recomputing(self._model)

    def _arguments(self, y: Tensor, physics: Physics) -> tuple[nn.Module | None, Tensor, Physics]:
        return self._model_for(physics.size), y.to(self._device), physics.on(self._device)

    def _fresh_method(self) -> Any:
        """A copy, so that a plugin carries nothing from slice to slice."""
        return copy.deepcopy(self.method)

    def expected_seconds(self, problem: Slice) -> tuple[float, float] | None:
        """See `bench.reconstruction.timing.expected_seconds`."""
        return expected_seconds(self.method, *self._arguments(problem.y, problem.physics))

    def fit(self, y: Tensor, physics: Physics, numbers: list[int]) -> State:
        """One fit for the slices with these numbers."""
        return self._fresh_method().fit(*self._arguments(y, physics), seeds=numbers)

    def solve(self, problem: Slice, number: int, state: State | None = None) -> Tensor:
        """The slice's image, from the volume's ``state`` or else from a fit of its own."""
        method, (model, y, physics) = self._fresh_method(), self._arguments(problem.y, problem.physics)
        if state:
            result = method.apply(model, state, y, physics, seeds=[number])
        else:
            result = method.adapt(model, y, physics, seeds=[number])
        if not result.image.isfinite().all():
            raise UsageError(f"{self.method.name} diverged on slice {number}; try a lower options.lr")
        return result.image.detach().cpu()
