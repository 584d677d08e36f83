"""The largest input that is accepted. docs/limits.md lists these; each is far above what a study needs."""

import math
from typing import Annotated

from pydantic import Field

from bench.errors import UsageError

LEAST_SIDE, MOST_SIDE = 16, 4096
MOST_COILS = 256
MOST_VIEWS = 8192
MOST_NOISE = 1e12  # sigma, or photons in a ray
MOST_SEED = 2**63 - 1
MOST_STEPS = 10**8
MOST_BATCH = 4096
MOST_WORKERS = 1024

MOST_PIXELS = 2**27  # of one image over all its coils, or of one training batch
MOST_PROJECTED = 2**33  # a CT image's pixels times its views
MOST_SHAPE = 2048  # any one number in a network's shape
MOST_PARAMETERS = 10**9

MOST_LISTED = 10_000  # values in one list, or settings in one recipe
MOST_CELLS = 100_000
MOST_ROWS = 5_000_000

MOST_VALUES = 2**28  # in one file: 1 GiB as float32
MOST_FRAMES = 100_000  # in one DICOM file
MOST_YAML_BYTES = 2**22
MOST_YAML_LEVELS = 20
MOST_YAML_VALUES = 100_000  # a card takes seven for each file
MOST_ALIASED_VALUES = 10_000  # that all the aliases of one text repeat

Side = Annotated[int, Field(ge=LEAST_SIDE, le=MOST_SIDE)]
Coils = Annotated[int, Field(gt=0, le=MOST_COILS)]
Views = Annotated[int, Field(gt=0, le=MOST_VIEWS)]
Noise = Annotated[float, Field(ge=0, le=MOST_NOISE)]
Seed = Annotated[int, Field(ge=-MOST_SEED, le=MOST_SEED)]
Steps = Annotated[int, Field(ge=0, le=MOST_STEPS)]
Budget = Annotated[int, Field(gt=0, le=MOST_STEPS)]
BatchSize = Annotated[int, Field(gt=0, le=MOST_BATCH)]
Workers = Annotated[int, Field(gt=0, le=MOST_WORKERS)]


def check(count: int, most: int, what: str) -> None:
    """Refuse ``count`` of ``what`` if that is more than ``most``."""
    if count > most:
        raise UsageError(f"{count:,} {what}: the limit is {most:,} (see docs/limits.md)")


def check_size(size: tuple[int, ...], where: object) -> None:
    """Refuse the size of an image that a file or a card gives."""
    if min(size) < LEAST_SIDE or max(size) > MOST_SIDE:
        fault = "small" if min(size) < LEAST_SIDE else "large"
        raise UsageError(f"{where}: {size} is too {fault}; a side is from {LEAST_SIDE} to {MOST_SIDE}, so pass size")


def check_scan(size: tuple[int, int], coils: int = 1, views: int = 0) -> None:
    """Refuse a scan whose size, coils and views are each within their limits, but not together."""
    check(math.prod(size) * coils, MOST_PIXELS, "pixels in one image over all its coils")
    check(math.prod(size) * views, MOST_PROJECTED, "pixels times views in one image")
