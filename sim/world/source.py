"""The settings that every `[world]` table has."""

from abc import abstractmethod
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from sim.core import limits
from sim.core.errors import InputError
from sim.core.settings import Seed, Settings
from sim.world.vectors import Vectors

Dim = Annotated[int, Field(ge=1, le=limits.DIMENSIONS)]


class Source(Settings):
    source: str
    seed: Seed = 0
    rewards: Literal["linear", "clicks", "ratings"] = "linear"
    noise: Annotated[float, Field(ge=0, le=100)] = 0.1
    drift: Annotated[float, Field(ge=0, le=100)] = 0.0

    @abstractmethod
    def load(self) -> Vectors: ...

    def shape_hint(self) -> tuple[int, int] | None:
        """Arms and dimensions, if they are known before the data is loaded."""
        return None


def require_file(path: Path) -> Path:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_file() and (size := path.stat().st_size) > limits.DATA_FILE_BYTES:
        raise InputError(
            f"{path} holds {size / 2**30:,.1f} GiB; "
            f"the limit is {limits.DATA_FILE_BYTES >> 30} GiB."
        )
    return path
