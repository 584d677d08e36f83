"""`bench.reconstruct`: from a file of measurements to a file of images."""

import functools
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, NonNegativeFloat, NonNegativeInt, PositiveFloat

from bench.adaptation.method import Method
from bench.data.formats import read_array, read_fastmri_kspace, split_key
from bench.engine import choose_device
from bench.errors import UsageError
from bench.models.loading import load_model
from bench.physics.base import Physics
from bench.progress import progress
from bench.recipe import Side
from bench.reconstruction import kspace, sinogram
from bench.reconstruction.output import check_output, preview_path, write_images, write_preview
from bench.registry import get_method, load_file, method_class
from bench.runner.config import listed
from bench.settings import Settings, validated


class Request(Settings):
    """docs/reconstruct.md describes the keys."""

    method: str = "auto"
    options: dict[str, Any] = {}
    steps: NonNegativeInt | None = None
    backbone: str | None = None
    axes: str | None = None
    noise: NonNegativeFloat | None = None
    scale: PositiveFloat | None = None
    size: Side | None = None
    plugins: Annotated[list[str], BeforeValidator(listed)] = []
    device: str = "auto"
    precision: Literal["auto", "fp32", "bf16"] = "auto"


def _read(source: str | Path, axes: str | None) -> np.ndarray:
    """Complex (slices, coils, H, W) for k-space; real (slices, views, detectors) for a sinogram."""
    path, key = split_key(source)
    array = read_array(path, key, read_fastmri_kspace if path.suffix.lower() == ".h5" else None)
    is_kspace = "h" in axes if axes else np.iscomplexobj(array)
    slices = kspace.arrange(array, axes, path) if is_kspace else sinogram.arrange(array.real, axes, path)
    if not slices.any():
        raise UsageError(f"{path} holds only zeros")
    return slices


def _default_weights(method: Method, physics: Physics) -> str:
    """The MRI backbones were trained at noise 0 and 0.1; on simulated scans their results cross near 0.025."""
    if method.needs == "denoiser":
        return "prior_natural"
    if method.needs not in (None, "backbone"):
        raise UsageError(f"{method.name} needs backbone=FILE, from: python -m bench train --method {method.name}")
    if physics.modality == "ct":
        return "ct"
    return "brain_noiseless" if physics.sigma < 0.025 else "natural_noisy"


def reconstruct(source: str | Path, out: str | Path, *, quiet: bool = False, **keys: Any) -> np.ndarray:
    """Reconstruct ``source`` into ``out``, and return the images: (slices, H, W) in the input's scale."""
    keys = {key: str(value) if isinstance(value, Path) else value for key, value in keys.items()}
    request, out = validated(Request, keys, "reconstruct"), Path(out)
    for plugin in request.plugins:
        load_file(Path(plugin))
    stepped = request.steps is not None and "steps" in method_class(request.method).model_fields
    method = get_method(request.method, **request.options | ({"steps": request.steps} if stepped else {}))
    device, slices = choose_device(request.device), _read(source, request.axes)
    check_output(out, len(slices))
    if split_key(source)[0].resolve() in (out.resolve(), preview_path(out).resolve()):
        raise UsageError(f"--out {out} would overwrite the input")
    is_kspace = slices.ndim == 4
    load = functools.cache(lambda name: load_model(name, device=device, precision=request.precision))

    filled, before, after = np.flatnonzero([raw.any() for raw in slices]).tolist(), {}, {}
    with progress(len(filled), quiet) as update:
        for done, index in enumerate(filled):
            update(done, f"slice {index}")
            y, physics, scale = (
                kspace.kspace_problem(slices[index], request.noise, request.scale)
                if is_kspace
                else sinogram.sinogram_problem(slices[index], request.noise, request.scale, request.size)
            )
            weights = request.backbone or _default_weights(method, physics)
            if not quiet:
                sampled = (
                    f"{len(slices[index])} coils, {physics.mask.mean():.1%} sampled"
                    if is_kspace
                    else f"{y.shape[2]} views"
                )
                print(
                    f"slice {index}: {sampled}, scale {scale:.4g}, noise {physics.sigma * scale:.4g}, {weights}",
                    flush=True,
                )
            before[index] = scale * physics.start(y)[0, 0].numpy()
            model = load(weights) if method.needs else None
            image = method.adapt(model, y.to(device), physics.to(device), seeds=[index]).image
            after[index] = scale * image[0, 0].detach().cpu().numpy()
            if not np.isfinite(after[index]).all():
                raise UsageError(f"{request.method} diverged on slice {index}; try a lower options.lr")
    middle = filled[len(filled) // 2]
    images = np.stack([after.get(index, np.zeros_like(after[middle])) for index in range(len(slices))])
    write_images(out, images)
    write_preview(out, {"Zero-filled" if is_kspace else "FBP": before[middle], f"After: {method.label}": after[middle]})
    return images
