"""A sweep from start to end: check it, find what is missing, and have workers run that."""

import sys
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sim.core.errors import InputError
from sim.core.machine import core_count
from sim.studies.sweep.folder import SweepFolder, require_sweep_folder
from sim.studies.sweep.grid import Combinations, describe, read_grid
from sim.studies.sweep.job import Failure, Job, Workers
from sim.studies.sweep.local import LocalWorkers
from sim.studies.sweep.run_cache import RunCache
from storage.files import user_path

if TYPE_CHECKING:
    from sim.world import Vectors

Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]
MOST_WORKERS_PER_CORE = 8
SHOWN_FAILURES = 10


@dataclass(frozen=True)
class SweepResult:
    folder: Path
    ran: int
    reused: int
    failures: list[tuple[Job, Failure]]

    def failure_report(self) -> str:
        total = self.ran + self.reused + len(self.failures)
        lines = [f"{len(self.failures):,} of {total:,} runs failed."]
        lines += [
            f"  {describe(job.about['swept'])}: {failure.cause}"
            for job, failure in self.failures[:SHOWN_FAILURES]
        ]
        where = SweepFolder(self.folder).failures
        return "\n".join([*lines, f"{where} has them all. The same command tries them again."])


def sweep(
    scenario: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    set: Mapping[str, Any] | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Path:
    """Run what is missing of a scenario's `[sweep]`, and return its folder.

    If any run fails, the others still finish, and then a RuntimeError gives the causes.
    """
    grid = read_grid(scenario, set or {})
    outcome = run_sweep(grid, None if out is None else user_path(out), workers, scheduler)
    if outcome.failures:
        raise RuntimeError(outcome.failure_report())
    return outcome.folder


def no_progress(what: str, total: int) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda done: None)


def run_sweep(
    grid: Combinations,
    out: Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    cache: RunCache | None = None,
    stop_early: bool = False,
) -> SweepResult:
    """With `stop_early`, the first run that fails ends the sweep."""
    root = out or Path("runs") / grid.name
    require_sweep_folder(root)
    with ExitStack() as stack:
        pool = stack.enter_context(closing(_start(grid, workers, scheduler)))
        from sim.studies.sweep.cells import plan  # slow to import: the workers start meanwhile

        batches = plan(grid)
        jobs = [job for batch in batches for job in batch.jobs]
        folder = stack.enter_context(SweepFolder(root))
        stack.callback(pool.close)  # no worker may be writing when the folder is tidied
        if repeats := grid.size - len(jobs):
            _say(f"Combinations that repeat another's settings, and run once: {repeats:,}")
        if moved := folder.set_aside_all_but(jobs):
            _say(f"Runs of other settings, data or code, moved to {folder.aside}: {moved:,}")
        missing = {
            job.name
            for job in jobs
            if not (folder.reuse(job) or (cache and cache.fetch(job, folder)))
        }
        _say(f"Runs: {len(jobs):,}, of which {len(jobs) - len(missing):,} are done already")

        def work() -> Iterator[tuple[Job, "Vectors"]]:
            for batch in batches:
                if wanted := [job for job in batch.jobs if job.name in missing]:
                    vectors = batch.vectors()
                    yield from ((job, vectors) for job in wanted)

        ran, failures = 0, []
        with progress("Run", len(missing)) as on_done:
            for job, failure in _finished(pool, work(), folder):
                if failure:
                    folder.reject(job, failure)
                    failures.append((job, failure))
                    if stop_early:
                        break
                else:
                    folder.accept(job)
                    ran += 1
                    if cache:
                        cache.keep(job, folder)
                on_done(ran + len(failures))
    return SweepResult(root, ran, len(jobs) - len(missing), failures)


def _start(grid: Combinations, workers: int | None, scheduler: str | None) -> Workers:
    if scheduler is None:
        most = MOST_WORKERS_PER_CORE * core_count()
        if workers is not None and not 1 <= workers <= most:
            raise InputError(f"Give 1 to {most} workers on this machine, not {workers}.")
        return LocalWorkers(min(workers or core_count(), grid.size))
    if workers is not None:
        raise InputError("Give --workers or --scheduler, not both: a cluster has its own workers.")
    try:
        from sim.studies.sweep.cluster import ClusterWorkers
    except ModuleNotFoundError:
        raise InputError("--scheduler needs Dask: pip install 'poisonsim[dask]'") from None
    return ClusterWorkers(scheduler)


def _finished(
    pool: Workers, work: Iterator[tuple[Job, "Vectors"]], folder: SweepFolder
) -> Iterator[tuple[Job, Failure | None]]:
    """Each job as it ends. Only a few wait in line, so that only a few worlds are in memory."""
    running: dict[Future[Failure | None], Job] = {}
    while True:
        while len(running) < 2 * pool.slots() and (entry := next(work, None)):
            job, vectors = entry
            running[pool.submit(job, vectors, folder.draft(job))] = job
        if not running:
            return
        # Waking now and then lets in new workers, and Ctrl-C on Windows.
        for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), future.result()


def _say(text: str) -> None:
    print(text, file=sys.stderr)
