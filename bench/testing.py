"""The contract that every method keeps, as one function for your own tests."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from deepinv.physics import GaussianNoise, Inpainting
from torch import Tensor

from bench.adaptation.method import Method
from bench.data.datasets import open_dataset
from bench.metrics import psnr
from bench.models.loading import build, load_model
from bench.models.network import EngineChoice
from bench.physics.ct import CT
from bench.physics.mri import MRI, make_mask
from bench.physics.sense import SENSE
from bench.recipe import Recipe
from bench.registry import get_method, method_class

SIZE, SEEDS, BRIEF_STEPS = (24, 24), [7, 8, 9], 4


def _require(kept: object, promise: str) -> None:
    if not kept:
        raise AssertionError(promise)


def _scan(physics: Any, x: Tensor) -> Tensor:
    """``physics(x)`` with the same noise at every call, and the global generator left as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        return physics(x)


def _behaviour(physics: Any, x: Tensor) -> tuple[Tensor, Tensor]:
    """What shows a change to a physics, whether to its operator, its adjoint or its noise."""
    y = _scan(physics, x)
    return y, physics.A_adjoint(y)


def _coil_maps(turn: float) -> Tensor:
    """Three smooth maps around the image, the first at the angle ``turn``."""
    rows, columns = torch.meshgrid(*(torch.linspace(-1, 1, side) for side in SIZE), indexing="ij")
    angles = turn + 2 * torch.pi / 3 * torch.arange(3.0).view(3, 1, 1)
    nearness = rows * angles.cos() + columns * angles.sin()
    maps = torch.polar(nearness.exp(), nearness + angles)
    return maps / torch.linalg.vector_norm(maps, dim=0)


def _score(image: Tensor, truth: Tensor) -> float:
    """The PSNR of one image; of its magnitude, if it is complex."""
    image, truth = (x[0] if len(x) == 1 else x.norm(dim=0) for x in (image, truth))
    return psnr(image.numpy(), truth.numpy())


def example(modality: str) -> tuple[Tensor, Tensor, Any]:
    """Three bundled images of 24x24, their measurements and the physics, as ``x, y, physics``.

    For ``mri`` each image has its own mask. For ``sense`` it also has a phase, and its own maps of three coils.
    ``ct`` has 12 views, and for ``linear`` the physics is deepinv's own inpainting.
    """
    dataset = open_dataset("builtin:sample")
    x = torch.from_numpy(np.stack([dataset.image(s, SIZE) for s in dataset.samples("test", len(SEEDS))]))[:, None]
    masks = torch.stack([make_mask("gaussian", SIZE, 0.4, seed) for seed in SEEDS])
    if modality == "linear":
        inpainting = Inpainting((1, *SIZE), masks[:1].float(), noise_model=GaussianNoise(0.03))
        return x, _scan(inpainting, x), inpainting
    if modality == "sense":
        sense = SENSE(masks, torch.stack([_coil_maps(turn) for turn in range(len(SEEDS))]), 0.03)
        phase = torch.linspace(-1, 2, SIZE[1])
        x = torch.cat([x * phase.cos(), x * phase.sin()], 1)
        return x, sense.measure(x), sense
    physics = MRI(masks, 0.03) if modality == "mri" else CT(SIZE, 12, 1e5)
    return x, physics.measure(x), physics


def stand_in(method: Method) -> torch.nn.Module:
    """A shipped model of the role that ``method`` needs, or else its own network, untrained."""
    if shipped := {"backbone": "brain_noisy", "denoiser": "prior_natural"}.get(method.needs or ""):
        return load_model(shipped, precision="fp32")
    recipe = Recipe(**method.own_training() or {})
    model = build(recipe.architecture, recipe.shape)
    model.initialise(torch.Generator().manual_seed(0))
    model.default_engine = EngineChoice(precision="fp32")
    return model


def check_method(
    name: str,
    /,
    *,
    model: torch.nn.Module | None = None,
    modalities: Sequence[str] = ("mri", "ct"),
    groups: bool = True,
    **options: Any,
) -> None:
    """Raise an AssertionError that names the first promise which the registered method ``name`` breaks.

    It takes a few steps on small images, on the ``modalities`` that it supports, with ``model`` or a stand-in.
    Add ``linear`` to them to try it on a physics of deepinv's too, and ``sense``, with a two-channel ``model``, for
    complex multi-coil MRI. With ``groups``, a method that fits groups must also keep them apart.
    """
    brief = {"steps": BRIEF_STEPS} if "steps" in method_class(name).model_fields else {}
    method = get_method(name, **brief | options)
    if model is None and method.needs:
        model = stand_in(method)
    for modality in (
        modality for modality in modalities if {"sense": "mri"}.get(modality, modality) in method.modalities
    ):
        (x, y, physics), seen = example(modality), dict[int, Tensor]()
        weights = {} if model is None else copy.deepcopy(model.state_dict())
        behaviour = _behaviour(physics, x)
        scan, generators = y.clone(), (torch.get_rng_state(), np.random.get_state(legacy=False)["state"])

        together = method.adapt(model, y, physics, seeds=SEEDS, observe=seen.__setitem__, redraw=None).image
        _require(together.shape == x.shape, f"the result has shape {tuple(together.shape)}, not {tuple(x.shape)}")
        _require(together.isfinite().all() and not together.requires_grad, "the result must be finite and detached")
        _require(all(image.shape == x.shape for image in seen.values()), "observe() must get the whole batch's images")
        _require(torch.equal(y, scan), "adapt() changed y")
        _require(all(map(torch.equal, _behaviour(physics, x), behaviour)), "adapt() changed the physics")
        after = {} if model is None else model.state_dict()
        _require(
            after.keys() == weights.keys() and all(torch.equal(after[k], weights[k]) for k in weights),
            "adapt() changed the model",
        )
        same_numpy = repr(generators[1]) == repr(np.random.get_state(legacy=False)["state"])
        _require(
            same_numpy and torch.equal(generators[0], torch.get_rng_state()), "adapt() used a global random generator"
        )

        own_physics = physics if modality == "linear" else physics.subset(slice(1, 2))
        alone = method.adapt(model, y[1:2], own_physics, seeds=SEEDS[1:2], observe=None, redraw=None).image
        gap = abs(_score(alone[0], x[1]) - _score(together[1], x[1]))
        _require(gap <= 0.02, f"an image alone and in a batch differ by {gap:.3f} dB on {modality}")

        if groups and method.can_fit_groups():
            beside = method.adapt(model, y, physics, seeds=SEEDS, groups=["a", "b", "a"]).image
            own_physics = physics if modality == "linear" else physics.subset([0, 2])
            pair = method.adapt(model, y[[0, 2]], own_physics, seeds=SEEDS[::2], groups=["a", "a"]).image
            compared = zip(beside, (pair[0], alone[0], pair[1]), x, strict=True)
            gap = max(abs(_score(one, truth) - _score(other, truth)) for one, other, truth in compared)
            _require(gap <= 0.02, f"a group alone and beside another differ by {gap:.3f} dB on {modality}")
