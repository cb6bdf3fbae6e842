"""A local worker's process: jobs come on stdin, and their outcomes leave on stdout."""

import os
import pickle
import signal
import sys
import threading
from importlib import import_module
from queue import SimpleQueue
from typing import Any

from sim.core import startup


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a plug-in prints is no reply
    sys.stdout = sys.stderr
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=[requests], daemon=True).start()

    startup.begin()
    from sim.linucb.model import warm_up
    from sim.studies.sweep.job import carry_out

    for module in ("sim.live.run", "storage.parquet"):  # while the parent prepares the world
        import_module(module)
    warm_up()
    startup.finish()
    vectors: Any = None
    while True:
        job, news, folder = pickle.loads(requests.get())
        vectors = news or vectors
        pickle.dump(carry_out(job, vectors, folder), replies)
        replies.flush()


def _listen(requests: SimpleQueue[bytes]) -> None:
    """The pipe closes when the parent ends, however it ends. Then stop, even within a run."""
    try:
        with os.fdopen(os.dup(0), "rb") as pipe:
            while True:
                requests.put(pickle.load(pipe))
    finally:
        os._exit(0)


if __name__ == "__main__":
    serve()
