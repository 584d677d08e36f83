"""`bench.reconstruct`: from a file of measurements to a file of images."""

import functools
import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

import bench
from bench import ownership
from bench.adaptation.method import Method
from bench.adaptation.recompute import activations_fit, recomputing
from bench.data.formats import split_key
from bench.engine import choose_device
from bench.errors import UsageError, validated
from bench.hashing import digest, file_digest
from bench.models.loading import load_model
from bench.models.zoo import model_path
from bench.physics.base import Physics
from bench.progress import progress, speaker
from bench.reconstruction.destination import Destination
from bench.reconstruction.output import check_output, preview_path, write_images, write_preview
from bench.reconstruction.reading import read_scan
from bench.reconstruction.request import Request
from bench.reconstruction.scan import Slice
from bench.registry import get_method, load_file, method_class


def _array_digest(array: np.ndarray) -> str:
    return digest(array.shape, [hashlib.sha256(part.tobytes()).hexdigest() for part in array])


def _default_weights(method: Method, physics: Physics) -> str:
    """The MRI backbones were trained at noise 0 and 0.1; on simulated scans their results cross near 0.025."""
    if method.needs == "denoiser":
        return "prior_natural"
    if method.needs != "backbone":
        raise UsageError(f"{method.name} needs backbone=FILE, from: python -m bench train --method {method.name}")
    if physics.modality == "ct":
        return "ct"
    return "brain_noiseless" if physics.sigma < 0.025 else "natural_noisy"


class _Solver:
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
            [file_digest(Path(plugin)) for plugin in self._request.plugins],
            weights and file_digest(model_path(weights)),
            _array_digest(problem.y.numpy()),
            repr(getattr(problem.physics, "geometry", None)),
            problem.summary,
            number,
        )

    def _load(self, weights: str, size: tuple[int, int]) -> nn.Module:
        model = load_model(weights, device=self._device, precision=self._request.precision)
        return model if activations_fit(model, size[0] * size[1], self._device) else recomputing(model)

    def solve(self, problem: Slice, number: int) -> np.ndarray:
        weights = self.weights(problem)
        model = self._model(weights, problem.physics.size) if weights else None
        y, physics = problem.y.to(self._device), problem.physics.on(self._device)
        image = problem.picture(self.method.adapt(model, y, physics, seeds=[number]).image)
        if not np.isfinite(image).all():
            raise UsageError(f"{self.method.name} diverged on slice {number}; try a lower options.lr")
        return image


def _plain(value: Any) -> Any:
    """A key's value as the command line would give it."""
    return str(value) if isinstance(value, Path) else value.tolist() if isinstance(value, np.ndarray) else value


def reconstruct(source: str | Path, out: str | Path, *, quiet: bool = False, **keys: Any) -> np.ndarray:
    """Reconstruct ``source`` into ``out``, and return the images: (slices, H, W) in the input's scale.

    Each finished slice is kept on disk until ``out`` is written, so the same call goes on after an interruption.
    """
    request = validated(Request, {key: _plain(value) for key, value in keys.items()}, "reconstruct")
    (path, array_name), out, say = split_key(source), Path(out).expanduser(), speaker(quiet)
    solver, preview = _Solver(request), preview_path(out)
    if path.resolve() in (out.resolve(), preview.resolve()):
        raise UsageError(f"--out {out} would overwrite the input")
    for target in (out, preview):
        ownership.check(target)  # at once, since a large file takes a while to read
    scan = read_scan(path, array_name, request)
    check_output(out, len(scan.values))
    destination = Destination(out, [digest(str(path.resolve()), array_name), _array_digest(scan.values)])
    for target in (out, preview):
        destination.check(target)
    for line in scan.findings:
        say(line)

    finished, middle = {}, scan.filled[len(scan.filled) // 2]
    with progress(len(scan.filled), quiet) as update:
        for done, index in enumerate(scan.filled):
            number, problem = request.first_slice + index, scan.slice(index)
            key = solver.key(problem, number)
            image = destination.kept(key)
            if image is None:
                update(done, f"slice {number}")
                say(f"slice {number}: {problem.summary}, {solver.weights(problem) or solver.method.name}")
                image = solver.solve(problem, number)
                destination.keep(key, image)
            else:
                say(f"slice {number}: finished earlier")
            finished[index] = image
            if index == middle:
                before = problem.picture(problem.physics.start(problem.y))
    images = np.stack([finished.get(index, np.zeros_like(before)) for index in range(len(scan.values))])
    with destination.writing(out) as temporary:
        write_images(temporary, images)
    with destination.writing(preview) as temporary:
        write_preview(temporary, {scan.start_label: before, f"After: {solver.method.label}": finished[middle]})
    destination.discard_kept()
    return images
