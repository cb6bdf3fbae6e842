"""The settings that every `[world]` table has."""

from abc import abstractmethod
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator

from sim.core import limits
from sim.core.errors import InputError
from sim.core.settings import Seed, Settings, Share, check
from sim.world.vectors import Vectors

Dim = Annotated[int, Field(ge=1, le=limits.DIMENSIONS)]


class Change(Settings):
    """From this day on, this share of the arms has new vectors."""

    day: Annotated[int, Field(ge=2, le=limits.DAYS)]
    share: Share


class Behaviour(Settings):
    """How users visit and reward, and how arms change. Of these, `load` may use only the seed."""

    seed: Seed = 0
    rewards: Literal["linear", "binary", "clicks", "ratings"] = "linear"
    noise: Annotated[float, Field(ge=0, le=100)] = 0.1
    click_rate: Annotated[float, Field(ge=1e-6, lt=1)] | None = None
    activity: Annotated[float, Field(ge=0, le=10)] = 0.0
    drift: Annotated[float, Field(ge=0, le=100)] = 0.0
    changes: list[Change] = Field(default_factory=list)
    arm_lifetime_days: Annotated[int, Field(ge=1, le=limits.DAYS)] | None = None

    @field_validator("changes", mode="before")
    @classmethod
    def _listed(cls, changes: object) -> list[Change]:
        if not isinstance(changes, list):
            raise ValueError(f"give a list such as [{{day = 61, share = 0.2}}], not {changes!r}")
        return [check(Change, change, f"changes[{i}]") for i, change in enumerate(changes)]

    def change_day(self, days: int) -> int | None:
        """The day from which there is something new to learn, if the world changes in such a run.

        Drift and turnover go on from the start, so the run's first half counts as the time before.
        """
        if sudden := [change.day for change in self.changes if change.day <= days]:
            return min(sudden)
        return days // 2 + 1 if self.drift or self.arm_lifetime_days else None


class Source(Behaviour):
    source: str

    @abstractmethod
    def load(self) -> Vectors: ...

    def settled(self, vectors: Vectors) -> Self:
        """With the settings that the data implies, wherever the user gave none."""
        implied = {k: v for k, v in vectors.defaults.items() if k not in self.model_fields_set}
        if implied.get("rewards", self.rewards) != "binary":
            implied.pop("click_rate", None)
        return self.model_copy(update=implied)

    def starts_warm(self) -> bool:
        """Whether the site begins with the rows of the log that it was built from."""
        return False

    def data_key(self) -> str:
        """The same for all settings that load the same vectors."""
        return self.model_dump_json(exclude=Behaviour.model_fields.keys() - {"seed"})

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
