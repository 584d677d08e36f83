"""Running the requested method on one slice at a time."""

import copy
import functools
import uuid
from pathlib import Path

import numpy as np
import torch
from torch import nn

import bench
from bench.adaptation.method import Method
from bench.engine import ACTIVATIONS_PER_PIXEL, choose_device, engine_of
from bench.errors import UsageError
from bench.hashing import digest, file_digest
from bench.models.loading import load_model
from bench.models.recompute import recomputing
from bench.models.zoo import model_path
from bench.physics.base import Physics
from bench.reconstruction.request import Request
from bench.reconstruction.scan import Slice, array_digest
from bench.registry import get_method, load_file, method_class, method_code

CPU_ACTIVATION_BYTES = 4 * 2**30  # a CPU that runs out of memory kills the process, and raises nothing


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

    def weights(self, problem: Slice) -> str | None:
        if not self.method.needs:
            return None
        return self._request.backbone or _default_weights(self.method, problem.physics)

    def key(self, problem: Slice, number: int) -> str:
        """A hash of all that the slice's result depends on."""
        weights = self.weights(problem)
        return digest(
            bench.__version__,
            self._request.model_dump(mode="json"),
            self.method.model_dump(mode="json"),
            method_code(type(self.method)) or uuid.uuid4().hex,  # code with no file is never taken for the same
            weights and file_digest(model_path(weights)),
            array_digest(problem.y.numpy()),
            repr(getattr(problem.physics, "geometry", None)),
            problem.summary,
            number,
        )

    def _load(self, weights: str, size: tuple[int, int]) -> nn.Module:
        model = load_model(weights, device=self._device, precision=self._request.precision)
        return model if _activations_fit(model, size[0] * size[1], self._device) else recomputing(model)

    def solve(self, problem: Slice, number: int) -> np.ndarray:
        weights = self.weights(problem)
        model = self._model(weights, problem.physics.size) if weights else None
        y, physics = problem.y.to(self._device), problem.physics.on(self._device)
        method = copy.deepcopy(self.method)  # so that a plugin carries nothing from slice to slice
        image = problem.picture(method.adapt(model, y, physics, seeds=[number]).image)
        if not np.isfinite(image).all():
            raise UsageError(f"{self.method.name} diverged on slice {number}; try a lower options.lr")
        return image
