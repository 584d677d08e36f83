"""Measuring a batch, handing the measurement to a method, and scoring what comes back."""

import copy
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bench.engine import Engine
from bench.hardware import describe, synchronise
from bench.hashing import derive_seed
from bench.metrics import body_of, psnr, ssim
from bench.reads import noting_reads
from bench.registry import built_in, method_reads
from bench.runner.cells import Cell
from bench.runner.environment import environment
from bench.runner.store import Outcome
from bench.runner.truths import Truth

Scored = tuple[Outcome, np.ndarray, np.ndarray]
Curve = list[tuple[int, float, float]]


def _curve(images: Mapping[int, np.ndarray], truth: Truth) -> Curve:
    """The PSNR and SSIM of each step whose image is finite."""
    clean = truth.image()
    finite = {step: image for step, image in images.items() if np.isfinite(image).all()}
    return [(step, psnr(image, clean), ssim(image, clean)) for step, image in finite.items()]


def _best_step(images: Mapping[int, np.ndarray], curve: Curve, truth: Truth) -> int | None:
    """The step of the best PSNR. Measured k-space is judged inside the body, since there is only noise outside."""
    if truth.full_scan:
        clean = truth.image()
        body = body_of(clean)
        return min((step for step, *_ in curve), key=lambda s: np.linalg.norm((images[s] - clean)[body]), default=None)
    return max(curve, key=lambda point: point[1])[0] if curve else None


def execute(
    cell: Cell, truths: Sequence[Truth], model: nn.Module | None, engine: Engine, device: torch.device
) -> Iterator[Scored | None]:
    """For each image: its outcome, its reconstruction and its curve's best image; None if the result is not finite.

    In a cell that is grouped, ``truths`` is one group. Each call works on copies of the method and the model, so
    nothing that it leaves in them reaches another call.
    """
    method, model = cell.column.method.model_copy(deep=True), copy.deepcopy(model)
    # The method can reach whatever `observe` refers to, so that must not be the cell or its truths.
    y, physics, redraw, to_picture = cell.acquisition.measure(truths, cell.seed, device)
    seen: dict[int, np.ndarray] = {}

    def pictures(images: Tensor) -> np.ndarray:
        return to_picture(images.detach().float()).cpu().numpy()[:, 0].copy()

    def observe(step: int, image: Tensor) -> None:
        seen[int(step)] = pictures(image)

    is_group = cell.is_grouped and len(truths) > 1
    reads = method_reads(type(method))
    with nullcontext() if built_in(method.name) else noting_reads(reads):
        synchronise(device)
        began = time.perf_counter()
        result = method.adapt(
            model,
            y,
            physics,
            # With the measurement's own seeds, a method could simulate the noise in y and subtract it.
            seeds=[derive_seed(truth.seed(cell.seed), "method") for truth in truths],
            observe=observe,
            redraw=redraw if cell.protocol == "redrawn" else None,
            groups=[0] * len(truths) if is_group else None,
            engine=engine,
        )
        synchronise(device)
        seconds = (time.perf_counter() - began) / len(truths)
    expected = (len(truths), physics.channels, *physics.size)
    magnitudes = (len(truths), 1, *physics.size)
    if result.image.shape not in (expected, magnitudes):
        raise ValueError(f"{method.name} returned shape {tuple(result.image.shape)}, not {expected}")
    mask = getattr(physics, "mask", None)
    group_note: dict[str, Any] = {"group_size": len(truths)} if is_group else {}
    for index, (image, truth) in enumerate(zip(pictures(result.image), truths, strict=True)):
        if not np.isfinite(image).all():
            yield None
            continue
        scores = truth.scores(image)
        by_step = {step: images[index] for step, images in seen.items()}
        curve = _curve(by_step, truth)
        best_step = _best_step(by_step, curve, truth)
        outcome = Outcome(
            psnr=scores.pop("psnr"),
            ssim=scores.pop("ssim"),
            further_scores=scores,
            seconds=seconds,
            steps=cell.steps,
            parameters=result.parameters,
            sampled=None if mask is None else float(mask[index].mean()),
            hardware=describe(device),
            notes=dict(result.notes[index] if result.notes else {}) | group_note,
            curve=curve,
            best_step=best_step,
            environment=environment(device),
            reads=dict(reads),
        )
        yield outcome, image, image if best_step is None else by_step[best_step]
