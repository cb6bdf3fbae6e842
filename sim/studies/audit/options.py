"""The settings that say which model a log's site runs."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from sim.core.settings import Seed
from sim.inputs.settings import LogSettings


def _as_tables(given: object) -> object:
    """A kind, kinds with commas between them, or a list of kinds or of `[[defenses]]` tables."""
    entries = given if isinstance(given, list | tuple) else [given]
    tables: list[object] = []
    for entry in entries:
        if isinstance(entry, str):
            tables += [{"kind": kind.strip()} for kind in entry.split(",")]
        else:
            tables.append(dict(entry) if isinstance(entry, Mapping) else entry)
    return tables


class ModelOptions(LogSettings):
    """None stands for the setting of the run that is read, or else for a site's default."""

    policy: Literal["linucb", "thompson", "greedy"] | None = None
    alpha: Annotated[float, Field(ge=0, le=1e6)] | None = None
    epsilon: Annotated[float, Field(ge=0, le=1)] | None = None
    ridge: Annotated[float, Field(gt=0, le=1e12)] | None = None
    intercept: bool | None = None
    update_every: str | None = None
    defense: Annotated[list[dict[str, Any]], BeforeValidator(_as_tables)] = Field(
        default_factory=list
    )
    seed: Seed = 0
