"""Running the requested method on one slice at a time, after a fit for each or one for the volume."""

import copy
import functools
import uuid
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

import bench
from bench.adaptation.fitted import FittedMethod
from bench.adaptation.method import Method
from bench.adaptation.state import State
from bench.devices import choose_device
from bench.engine import ACTIVATIONS_PER_PIXEL, engine_of
from bench.errors import UsageError
from bench.hashing import digest, file_digest
from bench.models.backbones import names_code, open_backbone
from bench.models.loading import load_model
from bench.models.recompute import recomputing
from bench.models.zoo import model_path
from bench.physics.base import Physics
from bench.reconstruction.request import Request
from bench.reconstruction.scan import Scan, Slice, array_digest
from bench.reconstruction.sinogram import SinogramScan
from bench.registry import get_method, load_file, method_class, method_code

CPU_ACTIVATION_BYTES = 4 * 2**30  # a CPU that runs out of memory kills the process, and raises nothing
MOST_FITTED_SLICES = 32  # of a volume; they are in memory together


def _default_weights(method: Method, physics: Physics) -> str:
    """The MRI backbones were trained at noise 0 and 0.1; on simulated scans their results cross near 0.025."""
    if method.needs == "denoiser":
        return "prior_natural"
    if method.needs != "backbone":
        raise UsageError(f"{method.name} needs backbone=FILE, from: python -m bench train --method {method.name}")
    if physics.modality == "ct":
        return "ct"
    return "brain_noiseless" if physics.sigma < 0.025 else "natural_noisy"


def _activations_fit(model: nn.Module, pixels: int, device: torch.device) -> bool:
    """Whether one image can be adapted without `recomputing`, by the shipped backbone's needs."""
    needed = pixels * ACTIVATIONS_PER_PIXEL * engine_of(model).dtype(device).itemsize
    return needed <= (torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else CPU_ACTIVATION_BYTES)


class Solver:
    """The requested method with its networks, for one slice at a time."""

    def __init__(self, request: Request) -> None:
        for plugin in request.plugins:
            load_file(Path(plugin))
        stepped = request.steps is not None and "steps" in method_class(request.method).model_fields
        self.method = get_method(request.method, **request.options | ({"steps": request.steps} if stepped else {}))
        self._request, self._device = request, choose_device(request.device)
        self._model = functools.cache(self._load)
        is_own = self.method.needs and request.backbone and names_code(request.backbone)
        self._own = open_backbone(request.backbone or "") if is_own else None

    def weights(self, problem: Slice) -> str | None:
        """The name or the path of the network for this slice."""
        if not self.method.needs:
            return None
        if self._own:
            return self._own.name
        return str(self._request.backbone or _default_weights(self.method, problem.physics))

    def fitted_together(self, scan: Scan) -> list[int]:
        """The slices for the volume's one fit, evenly spread; none if each slice has its own.

        Only a sinogram's slices share their scale and their physics.
        """
        able = isinstance(self.method, FittedMethod) and self.method.can_fit_groups()
        if not (able and isinstance(scan, SinogramScan) and self._request.fit == "volume" and len(scan.filled) > 1):
            return []
        runs = np.array_split(scan.filled, min(len(scan.filled), MOST_FITTED_SLICES))
        return [int(run[len(run) // 2]) for run in runs]

    def key(self, problem: Slice, number: int) -> str:
        """A hash of all that the slice's result depends on, short of a volume's fit."""
        weights = self.weights(problem)
        return digest(
            bench.__version__,
            self._request.model_dump(mode="json"),
            self.method.model_dump(mode="json"),
            method_code(type(self.method)) or uuid.uuid4().hex,  # code with no file is never taken for the same
            self._own.identity if self._own else weights and file_digest(model_path(weights)),
            array_digest(problem.y.numpy()),
            repr(getattr(problem.physics, "geometry", None)),
            problem.summary,
            number,
        )

    def _load(self, weights: str, size: tuple[int, int]) -> nn.Module:
        load = self._own.load if self._own else functools.partial(load_model, weights)
        model = load(device=self._device, precision=self._request.precision)
        return model if _activations_fit(model, size[0] * size[1], self._device) else recomputing(model)

    def _arguments(self, problems: list[Slice]) -> tuple[nn.Module | None, torch.Tensor, Physics]:
        """The model, the measurements and the physics of slices that share the last."""
        weights, physics = self.weights(problems[0]), problems[0].physics
        model = self._model(weights, physics.size) if weights else None
        return model, torch.cat([problem.y for problem in problems]).to(self._device), physics.on(self._device)

    def _fresh_method(self) -> Any:
        """A copy, so that a plugin carries nothing from slice to slice."""
        return copy.deepcopy(self.method)

    def fit(self, problems: dict[int, Slice]) -> State:
        """One fit for these slices, by their numbers."""
        return self._fresh_method().fit(*self._arguments(list(problems.values())), seeds=list(problems))

    def solve(self, problem: Slice, number: int, state: State | None = None) -> np.ndarray:
        """The slice's picture, from the volume's ``state`` or else from a fit of its own."""
        method, (model, y, physics) = self._fresh_method(), self._arguments([problem])
        if state:
            result = method.apply(model, state, y, physics, seeds=[number])
        else:
            result = method.adapt(model, y, physics, seeds=[number])
        image = problem.picture(result.image)
        if not np.isfinite(image).all():
            raise UsageError(f"{self.method.name} diverged on slice {number}; try a lower options.lr")
        return image
