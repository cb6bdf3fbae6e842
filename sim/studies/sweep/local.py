"""Workers on this machine.

They are plain child processes, not multiprocessing's: those run the user's script again, outlive a
killed parent, and take the whole pool down when one of them dies.
"""

import os
import pickle
import shutil
import subprocess
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO, TYPE_CHECKING, cast

from sim.core.machine import core_count
from sim.studies.sweep.job import Failure, Job

if TYPE_CHECKING:
    from sim.world import Vectors

BLAS_THREADS = ("OMP", "OPENBLAS", "MKL")


class LocalWorkers:
    def __init__(self, count: int) -> None:
        environment = {
            "POISONSIM_THREADS": str(max(1, core_count() // count)),
            **os.environ,
            **{f"{library}_NUM_THREADS": "1" for library in BLAS_THREADS},
            "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
        }
        self._workers = [_Worker(environment) for _ in range(count)]
        self._idle: SimpleQueue[_Worker] = SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(count)

    def slots(self) -> int:
        return len(self._workers)

    def submit(self, job: Job, vectors: "Vectors", folder: Path) -> Future[Failure | None]:
        return self._threads.submit(self._run, job, vectors, folder)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.retire()
        self._threads.shutdown()
        for worker in self._workers:
            worker.reap()

    def _run(self, job: Job, vectors: "Vectors", folder: Path) -> Failure | None:
        worker = self._idle.get()
        try:
            return worker.run(job, vectors, folder)
        finally:
            self._idle.put(worker)


class _Worker:
    _world: tuple[str, str] | None
    """The name and checksum of the vectors that the process holds."""

    def __init__(self, environment: dict[str, str]) -> None:
        self._environment = environment
        self._retired, self._change = False, threading.Lock()
        self._start()

    def run(self, job: Job, vectors: "Vectors", folder: Path) -> Failure | None:
        for _attempt in range(2):  # the first death may be no fault of the job's
            try:
                news = None if self._world == (vectors.name, vectors.checksum) else vectors
                pickle.dump(pickle.dumps((job, news, folder)), self._requests)
                self._requests.flush()
                self._world = vectors.name, vectors.checksum
                return cast(Failure | None, pickle.load(self._replies))
            except (EOFError, OSError, pickle.UnpicklingError):
                code = self.reap()
            shutil.rmtree(folder, ignore_errors=True)
            with self._change:
                if self._retired:
                    break
                self._start()
        return Failure(f"Its worker died twice (exit code {code}): a crash, or too little memory.")

    def retire(self) -> None:
        with self._change:
            self._retired = True
            self._process.kill()

    def reap(self) -> int:
        self._replies.close()
        with suppress(OSError):  # a request may be left in the buffer
            self._requests.close()
        return self._process.wait()

    def _start(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "sim.studies.sweep.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self._environment,
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)
        self._world = None
