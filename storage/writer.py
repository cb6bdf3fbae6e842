"""Writing a run folder as the run goes on."""

import os
import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import numpy as np
from filelock import FileLock, Timeout

from storage.errors import InputError, is_interrupt, require_utf8
from storage.manifest import DRAFTS, LOCK, write_manifest
from storage.schemas import FORMAT_VERSION, SCHEMA_ID, TABLES

# Finished days wait at most this long, and hold at most this much memory.
FIRST_WAIT, LONGEST_WAIT = 0.5, 10.0
WAITING_BYTES = 24 << 20

Batch = tuple[str, int, dict[str, Any]]  # a table, a count of rows, and their columns


def claim_folder(folder: Path) -> FileLock:
    """Make the folder, and lock it against other commands until the lock is released."""
    require_utf8(str(folder.absolute()), "The folder's name")  # or no query could read it
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / LOCK, timeout=0, thread_local=False)
        lock.acquire()
    except Timeout:
        raise InputError(f"Another command is writing to {folder}.") from None
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    return lock


def require_empty(folder: Path) -> None:
    entries = folder.iterdir() if folder.is_dir() else []
    if any(entry.name != LOCK and not entry.match(DRAFTS) for entry in entries):
        raise InputError(f"{folder} already holds files. Results go to a new or empty folder.")


class RunWriter:
    """Takes rows, and writes them out in whole days on a thread of its own.

    `about` goes into the manifest; the `runs` view reads its scenario, seed, world, alpha, attack,
    defense, settings and data_checksum. Tables that it lists as `unlogged` stay empty. Leaving the
    `with` block sets the final status.
    """

    def __init__(self, folder: Path, about: Mapping[str, Any]) -> None:
        self.folder = folder
        self.run_id = f"{folder.resolve().name}-{secrets.token_hex(4)}"
        self._manifest: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "schema_id": SCHEMA_ID,
            "run_id": self.run_id,
            "status": "running",
            "last_day": 0,
            "files": {},
            **about,
        }
        self._unlogged = about.get("unlogged", ())
        self._today: list[Batch] = []
        self._finished: list[tuple[int, list[Batch]]] = []
        self._finished_bytes = 0
        # Not `with self._change`: that runs Python code, in which Ctrl-C leaves the lock held.
        self._mutex = threading.RLock()
        self._change = threading.Condition(self._mutex)
        self._closing = False
        self._failure: BaseException | None = None
        self._thread = threading.Thread(target=self._write_until_closed, daemon=True)

    def __enter__(self) -> Self:
        if not (self.folder / LOCK).exists():
            require_empty(self.folder)  # before the lock file is put among the user's own
        self._lock = claim_folder(self.folder)
        try:
            require_empty(self.folder)
            write_manifest(self.folder, self._manifest)
        except BaseException as error:
            self._lock.release()
            raise self._naming_folder(error) from None
        self._thread.start()
        return self

    def add(self, table: str, size: int = 1, /, **columns: Any) -> None:
        """Log `size` rows. One value stands for all rows; None, NaN or no value is NULL.

        Arrays are kept, not copied, so they must not be changed afterwards.
        """
        if unknown := columns.keys() - TABLES[table].keys():
            raise KeyError(f"{table} has no column {unknown.pop()}")
        if size and table not in self._unlogged:
            self._today.append((table, size, columns))

    def end_day(self, day: int) -> None:
        """All that was added so far is whole."""
        values = (value for *_, row in self._today for value in row.values())
        size = sum(value.nbytes if isinstance(value, np.ndarray) else 64 for value in values)
        with self._mutex:
            self._change.wait_for(lambda: self._failure or self._finished_bytes < WAITING_BYTES)
            if self._failure:
                raise self._failure
            batches, self._today = self._today, []
            self._finished.append((day, batches))
            self._finished_bytes += size
            if self._finished_bytes >= WAITING_BYTES:
                self._change.notify_all()

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            with self._mutex:
                self._closing = True
                self._change.notify_all()
            self._thread.join()
            cause = error or self._failure
            if cause is None:
                try:
                    return write_manifest(self.folder, self._manifest | {"status": "complete"})
                except OSError as failure:
                    cause = failure
            cause = self._naming_folder(cause)
            failed = isinstance(cause, Exception) and not is_interrupt(cause)
            status = "failed" if failed else "interrupted"
            with suppress(OSError):  # on a full disk, the run will read as interrupted
                write_manifest(
                    self.folder, self._manifest | {"status": status, "error": str(cause)}
                )
            if cause is not error:
                raise cause
        finally:
            self._lock.release()
            with suppress(OSError):
                (self.folder / LOCK).unlink()

    def _write_until_closed(self) -> None:
        started, closing = time.monotonic(), False
        try:
            from storage.parquet import write_table  # slow to import, so off the main thread

            while not closing:
                wait = min(LONGEST_WAIT, FIRST_WAIT + (time.monotonic() - started) / 10)
                with self._mutex:
                    self._change.wait_for(
                        lambda: self._closing or self._finished_bytes >= WAITING_BYTES, wait
                    )
                    days, closing = self._finished, self._closing
                    self._finished, self._finished_bytes = [], 0
                    self._change.notify_all()
                by_table = defaultdict(list)
                for _, batches in days:
                    for table, size, columns in batches:
                        by_table[table].append((size, columns))
                files = dict(self._manifest["files"])
                for table, own in by_table.items():
                    file = self.folder / table / f"{files.get(table, 0):06}.parquet"
                    write_table(file, table, self.run_id, own)
                    files[table] = files.get(table, 0) + 1
                if days:
                    self._manifest |= {"last_day": days[-1][0], "files": files}
                    write_manifest(self.folder, self._manifest)
        except BaseException as failure:
            with self._mutex:
                self._failure = failure
                self._change.notify_all()

    def _naming_folder(self, error: BaseException) -> BaseException:
        if isinstance(error, OSError) and error.errno:
            return OSError(f"Cannot write to {self.folder}: {os.strerror(error.errno)}.")
        return error
