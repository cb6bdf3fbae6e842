"""The base of every table of settings, and its errors in plain words."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from sim.core.errors import InputError, suggest

Seed = Annotated[int, Field(ge=0, lt=2**63)]
Count = Annotated[int, Field(ge=1, le=10**9)]
Positive = Annotated[float, Field(gt=0, le=1e6)]
Share = Annotated[float, Field(gt=0, le=1)]
# A setting named `path` or ending in `_path` is made absolute as the scenario loads.
UserPath = Annotated[Path, Field(strict=False)]


class Settings(BaseModel):
    model_config = ConfigDict(
        strict=True, frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True
    )


Checked = TypeVar("Checked", bound=BaseModel)


def without_numpy(value: Any) -> Any:
    """A NumPy number or array as Python's own number or list."""
    if isinstance(value, np.floating):
        return float(str(value))  # so that float32's 0.1 stays 0.1
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        return list(map(without_numpy, value)) if value.ndim else without_numpy(value[()])
    return value


def check(kind: type[Checked], table: object, section: str = "") -> Checked:
    """`table` as settings of this kind, or an InputError that names the first wrong key."""
    if not isinstance(table, Mapping):
        raise InputError(f"{section} must be a table, not {table!r}.")
    try:
        return kind.model_validate({key: without_numpy(value) for key, value in table.items()})
    except ValidationError as error:
        # A misspelt key explains the missing one, so it goes first.
        problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        raise InputError(_explain(problem, kind, section)) from None


def _explain(problem: Mapping[str, Any], kind: type[BaseModel], section: str) -> str:
    name = str(problem["loc"][0]) if problem["loc"] else ""
    key = ".".join(filter(None, [section, name]))
    match problem["type"]:
        case "extra_forbidden":
            hint = suggest(name, kind.model_fields) if kind.model_fields else "It takes none."
            return f"Unknown setting {key}. {hint}"
        case "missing":
            return f"{'.'.join(filter(None, [section, *map(str, problem['loc'])]))} is required."
        case "value_error":
            return f"{key or 'scenario'}: {str(problem['ctx']['error']).rstrip('.')}."
    rule = problem["msg"].replace("Input should", "should")
    return f"{key} {rule[0].lower()}{rule[1:]}, not {problem['input']!r}."
