"""One case on one engine."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor

from bench.data.datasets import open_dataset
from bench.devices import choose_device
from bench.engine import Engine
from bench.hardware import describe, synchronise
from bench.metrics import psnr
from bench.models.backbones import Description, load_backbone
from bench.physics.base import Physics
from bench.physics.ct import CT
from bench.physics.mri import MRI, make_mask
from bench.recipe import Recipe, Side
from bench.registry import get_method, method_class
from bench.settings import Settings
from bench.training.trainer import Trainer


@dataclass(frozen=True)
class Case:
    """``method`` is None for a training step. ``samples`` and ``steps`` are for a GPU; a CPU takes 2 and 8 at most.

    With no ``steps`` the case is the method as users run it, at its own steps, and a CPU takes all of it.
    With ``one_fit`` its images are one group.
    """

    method: str | None
    model: Description = "brain_noisy"
    size: tuple[int, int] = (192, 160)
    samples: int = 21
    steps: int | None = 200
    options: dict[str, Any] = field(default_factory=dict)
    one_fit: bool = False


# A network that the kernels do not know. Its weights are untrained, so its PSNR only compares the engines.
OWN_UNET = {
    "_target_": "deepinv.models.ArtifactRemoval",
    "backbone_net": {"_target_": "deepinv.models.UNet", "scales": 3},
}
CASES = {
    **{name: Case(name) for name in ("adaptnet", "gain_tuning", "bias_tuning", "full_tuning", "ddssl")},
    "auto_one": Case("auto", samples=1, steps=None),
    "auto_volume": Case("auto", samples=32, steps=None, one_fit=True),
    "pnp_ttt": Case("pnp_ttt", "prior_natural", (256, 256), samples=10, steps=50),
    "pnp_ttt_cold": Case("pnp_ttt", "prior_natural", (256, 256), samples=10, steps=50, options={"warm_start": False}),
    "train": Case(None, samples=8, steps=200),
    "adaptnet_ct": Case("adaptnet", "ct", (256, 256), samples=10, steps=100),
    "adaptnet_tuned": Case("adaptnet", options={"null_weight": 0}),
    "own_unet": Case("full_tuning", OWN_UNET, samples=1),
    "adaptnet_one": Case("adaptnet", samples=1),
    "adaptnet_320": Case("adaptnet", size=(320, 320)),
    "adaptnet_odd": Case("adaptnet", size=(181, 217)),
}


class Workload(Settings):
    """What the user may change in every case."""

    samples: PositiveInt | None = None
    steps: PositiveInt | None = None
    size: tuple[Side, Side] | None = None
    dataset: str = "sample"
    device: str = "auto"
    precision: Literal["auto", "fp32", "bf16"] = "auto"


def _physics(case: Case, size: tuple[int, int]) -> Physics:
    if case.model == "ct":
        return CT(size, 50, 1e4)
    return MRI(make_mask("radial", size, 0.3)) if case.method == "pnp_ttt" else MRI(make_mask("gaussian", size), 0.1)


class Timed:
    """`warm_up` pays for imports, plans and compilation; `work` is what is timed; `psnr` scores it afterwards."""

    def __init__(self, case: Case, engine: str, workload: Workload) -> None:
        self.device = choose_device(workload.device)
        on_gpu = self.device.type == "cuda"
        samples, steps = case.samples, case.steps
        if steps is None:
            steps = get_method(str(case.method)).planned_steps(False)
        elif not on_gpu:
            samples, steps = min(samples, 2), min(steps, 8)
        self.samples, self.steps = workload.samples or samples, workload.steps or steps
        # An engine that takes one image at a time needs as long for each, so on a GPU the first stands for all.
        is_one_enough = on_gpu and case.method and not case.one_fit and not workload.samples
        self.scored = 1 if is_one_enough else self.samples
        self.images = self.samples if engine == "fast" else self.scored
        self.size, self.case = workload.size or case.size, case
        dataset = open_dataset(workload.dataset)
        images = [dataset.image(sample, self.size) for sample in dataset.samples("test", self.samples)]
        self.x = torch.from_numpy(np.stack([images[i % len(images)] for i in range(self.samples)]))[:, None]
        self.physics = _physics(case, self.size).to(self.device)
        self.y = self.physics.measure(self.x.to(self.device))
        self.engine = Engine.model_validate({"name": engine, "precision": workload.precision})
        self.model = load_backbone(case.model, device=self.device, precision=workload.precision, engine=engine)
        self._answer: Callable[[], Tensor]
        self.kernels = ""

    def _prepare(self, steps: int, samples: int) -> Callable[[], None]:
        if self.case.method is None:
            recipe = Recipe(
                start=str(self.case.model),
                dataset="sample_photos",
                size=self.size,
                batch=self.samples,
                steps=steps,
                lr=1e-5,
            )
            trainer = Trainer(recipe, self.device, self.engine)
            self._answer = lambda: trainer.model(self.y, self.physics)

            def train() -> None:
                with self.engine.working(self.device):
                    for index in range(steps):
                        trainer.step(index)

            return train
        fields = method_class(self.case.method).model_fields  # untuned, so that tuning never changes the workload
        defaults = {key: option.default for key, option in fields.items()}
        method = get_method(self.case.method, **defaults | self.case.options | {"steps": steps})

        def adapt() -> None:
            groups = [0] * samples if self.case.one_fit else None
            result = method.adapt(self.model, self.y[:samples], self.physics, seeds=range(samples), groups=groups)
            self._answer = lambda: result.image
            self.kernels = result.notes[0].get("kernels", "") if result.notes else ""

        return adapt

    def warm_up(self) -> None:
        """The whole batch's shapes on the fast engine on a GPU; else one image's."""
        whole = self.engine.name == "fast" and self.device.type == "cuda"
        self._prepare(3 if whole else 1, self.samples if whole else 1)()
        self._work = self._prepare(self.steps, self.images)
        synchronise(self.device)

    def work(self) -> None:
        self._work()
        synchronise(self.device)

    def psnr(self) -> float:
        with torch.no_grad():
            images = self._answer().cpu().numpy()
        return float(np.mean([psnr(images[index, 0], self.x[index, 0].numpy()) for index in range(self.scored)]))


def _peak_bytes(device: torch.device) -> int:
    """On a GPU its own memory, and elsewhere the whole process's. Windows does not say."""
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device)
    if sys.platform == "win32":
        return 0
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure(name: str, engine: str, workload: Workload) -> dict[str, Any]:
    """Call this in a process of its own, so that peak memory and the allocator's state are this case's alone."""
    timed = Timed(CASES[name], engine, workload)
    began = time.perf_counter()
    timed.warm_up()
    warm = time.perf_counter()
    timed.work()
    seconds = time.perf_counter() - warm
    return {
        "case": name,
        "engine": engine,
        "seconds_per_image": seconds / timed.images / (1 if timed.case.method else timed.steps),
        "psnr": timed.psnr(),
        "peak_mb": round(_peak_bytes(timed.device) / 2**20) or None,
        "warm_up_seconds": warm - began,
        "kernels": timed.kernels,
        "images": timed.images,
        "steps": timed.steps,
        "size": "{}x{}".format(*timed.size),
        "hardware": describe(timed.device),
    }
