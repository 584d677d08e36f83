"""A benchmark for test-time adaptation in MRI and CT reconstruction.

Names are imported on first use, so that commands which need no torch start at once.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bench.adaptation import losses as losses
    from bench.adaptation.batched import BatchedMethod as BatchedMethod
    from bench.adaptation.equilibrium import Equilibrium as Equilibrium
    from bench.adaptation.method import Method as Method
    from bench.adaptation.method import Result as Result
    from bench.adaptation.problem import Problem as Problem
    from bench.adaptation.recorrupted import Recorrupted as Recorrupted
    from bench.adaptation.stopping import EarlyStop as EarlyStop
    from bench.adaptation.trained import Trained as Trained
    from bench.errors import UsageError as UsageError
    from bench.models import untrained as untrained
    from bench.models.loading import load_model as load_model
    from bench.models.stack import ConvStack as ConvStack
    from bench.models.unrolled import Stage as Stage
    from bench.physics import sparsity as sparsity
    from bench.physics.base import Physics as Physics
    from bench.physics.coils import CoilMRI as CoilMRI
    from bench.physics.ct import CT as CT
    from bench.physics.mri import MRI as MRI
    from bench.physics.mri import make_mask as make_mask
    from bench.physics.sense import SENSE as SENSE
    from bench.reconstruction.reconstruct import reconstruct as reconstruct
    from bench.registry import get_method as get_method
    from bench.registry import register as register
    from bench.runner.run import run as run
    from bench.streams import Streams as Streams
    from bench.tuning.tune import tune as tune

__version__ = "0.2.0"

_HOMES = {
    "BatchedMethod": "adaptation.batched",
    "CT": "physics.ct",
    "CoilMRI": "physics.coils",
    "ConvStack": "models.stack",
    "EarlyStop": "adaptation.stopping",
    "Equilibrium": "adaptation.equilibrium",
    "MRI": "physics.mri",
    "Method": "adaptation.method",
    "Physics": "physics.base",
    "Problem": "adaptation.problem",
    "Recorrupted": "adaptation.recorrupted",
    "Result": "adaptation.method",
    "SENSE": "physics.sense",
    "Stage": "models.unrolled",
    "Streams": "streams",
    "Trained": "adaptation.trained",
    "UsageError": "errors",
    "get_method": "registry",
    "load_model": "models.loading",
    "losses": "adaptation.losses",
    "make_mask": "physics.mri",
    "reconstruct": "reconstruction.reconstruct",
    "register": "registry",
    "run": "runner.run",
    "sparsity": "physics.sparsity",
    "tune": "tuning.tune",
    "untrained": "models.untrained",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bench' has no attribute {name!r}")
    module = importlib.import_module(f"bench.{_HOMES[name]}")
    return module if name in ("losses", "sparsity", "untrained") else getattr(module, name)
