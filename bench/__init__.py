"""A benchmark for test-time adaptation in MRI and CT reconstruction.

Names are imported on first use, so that commands which need no torch start at once.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bench.adaptation import losses as losses
    from bench.adaptation import validation as validation
    from bench.adaptation.batched import BatchedMethod as BatchedMethod
    from bench.adaptation.equilibrium import Equilibrium as Equilibrium
    from bench.adaptation.fitted import FittedMethod as FittedMethod
    from bench.adaptation.method import Method as Method
    from bench.adaptation.method import Result as Result
    from bench.adaptation.method import Variant as Variant
    from bench.adaptation.places import image_modules as image_modules
    from bench.adaptation.problem import Problem as Problem
    from bench.adaptation.recorrupted import Recorrupted as Recorrupted
    from bench.adaptation.state import State as State
    from bench.adaptation.stopping import EarlyStop as EarlyStop
    from bench.adaptation.trained import Trained as Trained
    from bench.engine import Engine as Engine
    from bench.errors import UsageError as UsageError
    from bench.models import untrained as untrained
    from bench.models.backbones import load_backbone as load_backbone
    from bench.models.loading import load_model as load_model
    from bench.models.stack import ConvStack as ConvStack
    from bench.models.unrolled import Stage as Stage
    from bench.models.unrolled import stages_of as stages_of
    from bench.physics import flips as flips
    from bench.physics import linear as linear
    from bench.physics import sparsity as sparsity
    from bench.physics.base import Physics as Physics
    from bench.physics.coils import CoilMRI as CoilMRI
    from bench.physics.ct import CT as CT
    from bench.physics.mri import MRI as MRI
    from bench.physics.mri import make_mask as make_mask
    from bench.physics.sense import SENSE as SENSE
    from bench.physics.strips import strips as strips
    from bench.reconstruction.reconstruct import reconstruct as reconstruct
    from bench.registry import get_method as get_method
    from bench.registry import register as register
    from bench.runner.run import run as run
    from bench.streams import Streams as Streams
    from bench.tuning.tune import tune as tune

__version__ = "0.4.0"

_HOMES = {
    "BatchedMethod": "adaptation.batched",
    "CT": "physics.ct",
    "CoilMRI": "physics.coils",
    "ConvStack": "models.stack",
    "EarlyStop": "adaptation.stopping",
    "Engine": "engine",
    "Equilibrium": "adaptation.equilibrium",
    "FittedMethod": "adaptation.fitted",
    "MRI": "physics.mri",
    "Method": "adaptation.method",
    "Physics": "physics.base",
    "Problem": "adaptation.problem",
    "Recorrupted": "adaptation.recorrupted",
    "Result": "adaptation.method",
    "SENSE": "physics.sense",
    "Stage": "models.unrolled",
    "State": "adaptation.state",
    "Streams": "streams",
    "Trained": "adaptation.trained",
    "UsageError": "errors",
    "Variant": "adaptation.method",
    "flips": "physics.flips",
    "get_method": "registry",
    "image_modules": "adaptation.places",
    "linear": "physics.linear",
    "load_backbone": "models.backbones",
    "load_model": "models.loading",
    "losses": "adaptation.losses",
    "make_mask": "physics.mri",
    "reconstruct": "reconstruction.reconstruct",
    "register": "registry",
    "run": "runner.run",
    "sparsity": "physics.sparsity",
    "stages_of": "models.unrolled",
    "strips": "physics.strips",
    "tune": "tuning.tune",
    "untrained": "models.untrained",
    "validation": "adaptation.validation",
}
_MODULES = ("flips", "linear", "losses", "sparsity", "untrained", "validation")
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bench' has no attribute {name!r}")
    module = importlib.import_module(f"bench.{_HOMES[name]}")
    return module if name in _MODULES else getattr(module, name)
