"""A sweep's folder. Its visible runs are whole, and are those of the latest command."""

import json
import secrets
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from sim.core.errors import InputError
from sim.studies.sweep.grid import describe
from sim.studies.sweep.job import Failure, Job
from storage.manifest import read_manifest, write_manifest
from storage.writer import claim_folder, require_empty

MARK = ".sweep"
RUN_NAMES = "run-" + "[0-9a-f]" * 16


def require_sweep_folder(root: Path) -> None:
    if not (root / MARK).exists():
        require_empty(root)


class SweepFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        # Queries skip hidden folders.
        self.aside, self._work = root / ".aside", root.absolute() / ".work"
        self._drafts = self._work / secrets.token_hex(4)
        self.failures = root / "failures.txt"

    def __enter__(self) -> Self:
        require_sweep_folder(self.root)
        self._lock = claim_folder(self.root)
        (self.root / MARK).touch()
        shutil.rmtree(self._work, ignore_errors=True)
        self.failures.unlink(missing_ok=True)
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self._work, ignore_errors=True)
        self._lock.release()

    def set_aside_all_but(self, jobs: Sequence[Job]) -> int:
        wanted = {job.name for job in jobs}
        others = [run for run in self.root.glob(RUN_NAMES) if run.name not in wanted]
        for run in others:
            self._set_aside(run)
        return len(others)

    def reuse(self, job: Job) -> bool:
        """Put the job's earlier results in place, if there are any."""
        run = self.root / job.name
        if not run.exists() and (self.aside / job.name).exists():
            (self.aside / job.name).rename(run)
        if not run.exists():
            return False
        with suppress(InputError, FileNotFoundError):
            manifest = read_manifest(run)
            files = (
                run / table / f"{number:06}.parquet"
                for table, count in manifest["files"].items()
                for number in range(count)
            )
            if manifest["status"] == "complete" and all(file.stat().st_size for file in files):
                # The same run may belong to a sweep over other keys now.
                if json.dumps(manifest | job.about) != json.dumps(manifest):
                    write_manifest(run, manifest | job.about)
                return True
        self._set_aside(run, damaged=True)
        return False

    def draft(self, job: Job) -> Path:
        return self._drafts / job.name

    def accept(self, job: Job) -> None:
        self.draft(job).rename(self.root / job.name)

    def reject(self, job: Job, failure: Failure) -> None:
        shutil.rmtree(self.draft(job), ignore_errors=True)
        with self.failures.open("a", encoding="utf-8", errors="backslashreplace") as file:
            print(describe(job.about["swept"]), failure.trace or failure.cause, sep="\n", file=file)

    def _set_aside(self, run: Path, damaged: bool = False) -> None:
        self.aside.mkdir(exist_ok=True)
        spare = damaged or (self.aside / run.name).exists()
        run.rename(self.aside / (f"{run.name}-{secrets.token_hex(4)}" if spare else run.name))
