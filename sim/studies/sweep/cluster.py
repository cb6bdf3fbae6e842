"""Workers of a Dask cluster. They share no disk with this machine, so files travel as bytes."""

import os
import pickle
import sys
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import dask
import distributed

from sim.config.checksums import files_at
from sim.core.errors import InputError
from sim.studies.sweep.inputs import package_stamp, product_stamp
from sim.studies.sweep.job import Failure, Job, carry_out

if TYPE_CHECKING:
    from sim.world import Vectors

Files = dict[str, bytes]
CONNECT_SECONDS = 10
MOST_AT_ONCE = 1024


class ClusterWorkers:
    def __init__(self, address: str) -> None:
        try:
            self._client: Any = distributed.Client(  # type: ignore[no-untyped-call]
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {address!r}: {error}") from None
        self._threads = ThreadPoolExecutor(2 * MOST_AT_ONCE)
        self._shared: dict[str, Any] = {}
        self._world: tuple[str, str] | None = None
        self._idle = False

    def slots(self) -> int:
        try:
            threads: int = sum(self._client.nthreads().values())
        except (OSError, RuntimeError) as error:
            raise OSError(f"Lost the Dask scheduler ({error}). The same command resumes.") from None
        if not threads and not self._idle:
            print("Waiting for a worker to join the cluster", file=sys.stderr)
        self._idle = not threads
        return min(max(threads, 1), MOST_AT_ONCE)

    def submit(self, job: Job, vectors: "Vectors", folder: Path) -> Future[Failure | None]:
        if self._world != (vectors.name, vectors.checksum):
            self._world = vectors.name, vectors.checksum
            self._shared = {"world": self._share(vectors)}
        for path in job.files.keys() - self._shared.keys():
            self._shared[path] = self._share(_read(Path(path)))
        files = [self._shared[path] for path in job.files]
        # Pickled here, or Dask would search the settings for tasks of its own.
        world = self._shared["world"]
        task = self._client.submit(_run, pickle.dumps(job), world, *files, pure=False)
        return self._threads.submit(_collect, task, folder)

    def close(self) -> None:
        self._client.close()
        self._threads.shutdown(cancel_futures=True)

    def _share(self, value: object) -> Any:
        """Send a value once. Unlike scattered data, a task's result outlives a killed worker."""
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
            return self._client.submit(pickle.loads, pickle.dumps(value), pure=False)


def _collect(task: Any, folder: Path) -> Failure | None:
    try:
        result: Failure | Files = task.result()
    except distributed.KilledWorker:
        return Failure("Its workers kept dying: a crash, or too little memory.")
    except Exception as error:  # the cluster's own trouble, such as a worker without poisonsim
        return Failure.of(error)
    finally:
        task.release()
    if isinstance(result, Failure):
        return result
    _write(result, folder.parent)
    return None


def _run(sealed: bytes, vectors: "Vectors", *files: Files) -> Failure | Files:
    """On a worker: the run's folder, or why there is none."""
    job: Job = pickle.loads(sealed)
    if product_stamp() != job.product:
        return Failure("A worker has another version of poisonsim. Install this one on them all.")
    for name, stamp in job.packages.items():
        import_module(name)
        if package_stamp(name) != stamp:
            return Failure(f"A worker has another version of {name}. Install this one on them all.")
    os.environ.setdefault("POISONSIM_THREADS", "1")  # Dask runs a task on each core already
    with TemporaryDirectory() as scratch:
        places = {}
        for number, (path, content) in enumerate(zip(job.files, files, strict=True)):
            _write(content, Path(scratch, str(number)))
            places[path] = str(Path(scratch, str(number), next(iter(content), "").split("/")[0]))
        folder = Path(scratch, job.name)
        return carry_out(job, vectors, folder, lambda path: places.get(path, path)) or _read(folder)


def _read(path: Path) -> Files:
    return {name: file.read_bytes() for name, file in files_at(path).items()}


def _write(files: Mapping[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
