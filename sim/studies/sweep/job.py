"""One run of a sweep, as any worker carries it out."""

import traceback
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from sim.config.checksums import content_stamp
from sim.core.errors import InputError
from sim.studies.sweep.inputs import with_files

if TYPE_CHECKING:
    from sim.world import Vectors


@dataclass(frozen=True)
class Job:
    name: str
    """The run's folder. It changes whenever the results could."""
    table: dict[str, Any]
    about: dict[str, Any]
    """For the manifest: `scenario`, `swept`, `settings`, `unlogged`, `plugins` and `data_files`."""
    files: dict[str, str]
    """The stamp of each file that the attack and the defenses name."""
    packages: dict[str, str]
    """The stamp of each installed module that they come from."""
    product: str


class Failure(NamedTuple):
    cause: str
    trace: str = ""

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        return cls(cause, "".join(traceback.format_exception(error)))


class Workers(Protocol):
    def slots(self) -> int:
        """How many jobs can run at once."""

    def submit(self, job: Job, vectors: "Vectors", folder: Path) -> Future[Failure | None]:
        """Have the job's logs put into this folder, on this machine."""

    def close(self) -> None:
        """Drop whatever is unfinished."""


def carry_out(
    job: Job, vectors: "Vectors", folder: Path, locate: Callable[[str], str] = str
) -> Failure | None:
    """Run the job. `locate` says where this worker has each of the job's files."""
    from sim.config.scenario import scenario_from
    from sim.live.run import run

    try:
        for path, stamp in job.files.items():
            if content_stamp(Path(locate(path))) != stamp:
                raise InputError(f"{path} changed during the sweep.")
        table = with_files(job.table, locate)
        run(scenario_from(job.about["scenario"], table), folder, vectors=vectors, about=job.about)
    except (Exception, SystemExit) as error:  # a plug-in may raise anything
        return Failure.of(error)
    return None
