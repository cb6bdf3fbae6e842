"""Finished runs that several sweeps' folders can take copies of."""

import secrets
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from sim.studies.sweep.folder import SweepFolder
from sim.studies.sweep.job import Job


@dataclass(frozen=True)
class RunCache:
    """Other commands may use it at the same time. If it fails, a run is only made again."""

    root: Path
    holds: Callable[[Job], bool]

    def fetch(self, job: Job, folder: SweepFolder) -> bool:
        cached = self.root / job.name
        if not (self.holds(job) and cached.is_dir()):
            return False
        with suppress(OSError):
            _copy_whole(cached, folder.root / job.name)
        # Queries then know that the other copies of this run are no mistake.
        if not (whole := folder.reuse(replace(job, about=job.about | {"from_cache": True}))):
            shutil.rmtree(cached, ignore_errors=True)
        return whole

    def keep(self, job: Job, folder: SweepFolder) -> None:
        if self.holds(job) and not (self.root / job.name).exists():
            with suppress(OSError):
                _copy_whole(folder.root / job.name, self.root / job.name)


def _copy_whole(source: Path, copy: Path) -> None:
    draft = copy.with_name(f".{secrets.token_hex(8)}")
    try:
        shutil.copytree(source, draft).rename(copy)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
