"""Measured slices of a run, prepared as `bench reconstruct` prepares them."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from bench.data.spectra import central_crop
from bench.physics.preparation import Preparation, prepare
from bench.physics.sense import SENSE
from bench.runner.truths import Truth


def _preparations(volumes: Sequence[Sequence[Tensor]]) -> list[Preparation]:
    """One for each volume. To share a batch, all take the most sets of maps and the fewest coils that any has."""
    own = [prepare(slices) for slices in volumes]
    sets, coils = max(each.sets for each in own), min(each.coils for each in own)
    return [
        each if (each.sets, each.coils) == (sets, coils) else prepare(slices, sets=sets, coils=coils)
        for each, slices in zip(own, volumes, strict=True)
    ]


def prepared(truths: Sequence[Truth], kept: Sequence[np.ndarray]) -> tuple[Tensor, SENSE, Callable[[Tensor], Tensor]]:
    """The measurement and the physics of the ``kept`` samples, and what turns answers into the pictures to score.

    The slices of one file share a preparation. A data set scales each slice to its own peak, and that is undone here,
    since only then do they share a noise level.
    """
    peaks = [(truth.full_scan and truth.full_scan.volume_peak) or 1.0 for truth in truths]
    kspaces = [torch.from_numpy(k) / peak for k, peak in zip(kept, peaks, strict=True)]
    volumes = defaultdict(list)
    for truth, k in zip(truths, kspaces, strict=True):
        volumes[truth.sample.path].append(k)
    preparations = dict(zip(volumes, _preparations(list(volumes.values())), strict=True))
    slices = [preparations[truth.sample.path].of_slice(k) for truth, k in zip(truths, kspaces, strict=True)]
    size = truths[0].size

    def picture(images: Tensor) -> Tensor:
        magnitudes = [each.magnitude(image) * peak for each, image, peak in zip(slices, images, peaks, strict=True)]
        return central_crop(torch.stack(magnitudes)[:, None], size)

    masks = torch.cat([each.physics.mask for each in slices])
    maps = torch.cat([each.physics.coil_maps for each in slices])
    levels = [each.physics.sigma for each in slices]
    physics = SENSE(masks, maps, levels[0] if len(set(levels)) == 1 else levels)
    return torch.cat([each.y for each in slices]), physics, picture
