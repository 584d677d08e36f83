"""Measuring a batch, handing the measurement to a method, and scoring what comes back."""

import copy
import itertools
import time
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from bench.hardware import describe, synchronise
from bench.hashing import derive_seed
from bench.metrics import psnr, ssim
from bench.runner.environment import environment
from bench.runner.plan import Cell, Scan
from bench.runner.store import Outcome

Scored = tuple[Outcome, np.ndarray, np.ndarray]


def execute(
    cell: Cell, scans: Sequence[Scan], model: nn.Module | None, device: torch.device
) -> Iterator[Scored | None]:
    """For each scan: its outcome, its reconstruction and its curve's best image; None if the result is not finite.

    Each call works on copies of the method and the model, so nothing that it leaves in them reaches another call.
    """
    method, model = cell.column.method.model_copy(deep=True), copy.deepcopy(model)
    truths = np.stack([scan.image() for scan in scans])
    seeds = [scan.seed(cell.seed) for scan in scans]
    x, physics = torch.from_numpy(truths)[:, None].to(device), cell.setting.physics(scans[0].size, seeds).to(device)
    y, scans_made = physics.measure(x, seeds), itertools.count()
    seen: dict[int, np.ndarray] = {}

    def observe(step: int, image: Tensor) -> None:
        seen[int(step)] = image.detach().float().cpu().numpy()[:, 0].copy()

    def redraw() -> Tensor:
        number = next(scans_made)
        return physics.measure(x, [derive_seed(seed, "redraw", number) for seed in seeds])

    # With the measurement's own seeds, a method could simulate the noise in y and subtract it.
    private = [derive_seed(seed, "method") for seed in seeds]
    synchronise(device)
    began = time.perf_counter()
    result = method.adapt(
        model, y, physics, seeds=private, observe=observe, redraw=redraw if cell.protocol == "redrawn" else None
    )
    synchronise(device)
    seconds = (time.perf_counter() - began) / len(scans)
    if result.image.shape != x.shape:
        raise ValueError(f"{method.name} returned shape {tuple(result.image.shape)}, not {tuple(x.shape)}")
    mask = getattr(physics, "mask", None)
    for index, (image, truth) in enumerate(zip(result.image.detach().float().cpu().numpy()[:, 0], truths, strict=True)):
        if not np.isfinite(image).all():
            yield None
            continue
        finite = [step for step in seen if np.isfinite(seen[step][index]).all()]
        curve = [(step, psnr(seen[step][index], truth), ssim(seen[step][index], truth)) for step in finite]
        outcome = Outcome(
            psnr=psnr(image, truth),
            ssim=ssim(image, truth),
            seconds=seconds,
            steps=cell.steps,
            parameters=result.parameters,
            sampled=None if mask is None else float(mask[index].mean()),
            hardware=describe(device),
            notes=dict(result.notes[index]) if result.notes else {},
            curve=curve,
            environment=environment(device),
        )
        yield outcome, image, seen[max(curve, key=lambda point: point[1])[0]][index] if curve else image
