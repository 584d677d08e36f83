"""Finished units of work, each in one file named by everything that determines it."""

import json
import zipfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bench.atomic import replacing
from bench.reads import Reads

FORMAT = 2


@dataclass(frozen=True)
class Outcome:
    """One image by one method. ``curve`` holds (step, PSNR, SSIM); ``sampled`` is the mask's achieved share.

    ``environment`` holds the commit, versions and device that computed it.
    """

    psnr: float
    ssim: float
    seconds: float
    steps: int
    parameters: int
    sampled: float | None
    hardware: str
    notes: dict[str, Any]
    curve: list[tuple[int, float, float]]
    environment: dict[str, Any]
    further_scores: dict[str, float] = field(default_factory=dict)  # by column
    best_step: int | None = None  # an oracle's choice; if it is None, the curve's peak
    reads: Reads = field(default_factory=dict)  # the files that a plugin read by itself


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root

    def path(self, key: str) -> Path:
        return self.root / key[:2] / f"{key}.npz"

    def put(self, key: str, outcome: Outcome, image: np.ndarray, best: np.ndarray) -> None:
        """``best`` is the image of the best step."""
        record = json.dumps({"format": FORMAT, **asdict(outcome)}, default=lambda value: value.tolist())
        with replacing(self.path(key)) as temporary:
            np.savez(temporary, record=record.encode(), image=image, best=best)

    def get(self, key: str) -> tuple[Outcome, np.ndarray, np.ndarray] | None:
        """What `put` stored; None if the file is missing or damaged, so that it is computed again."""
        try:
            with self.path(key).open("rb") as file, np.load(file) as arrays:
                record = json.loads(arrays["record"].item())
                del record["format"]
                return Outcome(**record), arrays["image"], arrays["best"]
        except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile):
            return None
