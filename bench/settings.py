"""Typed groups of settings, and one-line errors for values that do not fit them."""

from collections.abc import Mapping
from typing import Any

import pydantic

from bench.errors import UsageError, unknown

MOST_SHOWN = 200  # characters of a value in a message


class Settings(pydantic.BaseModel):
    """A frozen, typed group of settings that refuses unknown keys."""

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


def validated[S: Settings](schema: type[S], values: Mapping[str, Any], where: str) -> S:
    """Build ``schema`` from ``values``, or raise a one-line `UsageError` about the first fault in ``where``."""
    for key in values:
        if key not in schema.model_fields:
            raise unknown(f"key in {where}:", key, schema.model_fields)
    try:
        return schema(**values)
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(str(part) for part in fault["loc"] if not isinstance(part, int))
        value = repr(fault["input"])
        value = value if len(value) <= MOST_SHOWN else f"{value[:MOST_SHOWN]}..."
        given = f"{key} is missing" if fault["type"] == "missing" else f"{key}={value}"
        reason = fault["msg"].removeprefix("Value error, ")
        raise UsageError(f"{where}: {given}: {reason}" if key else f"{where}: {reason}") from None
