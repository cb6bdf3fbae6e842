"""Bringing a public data set into the cache, from its publisher or from a copy on this machine."""

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import pooch
from filelock import FileLock
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

from sim.core.errors import InputError
from sim.world.sources.datasets import DataSet

TIMEOUT_SECONDS = 30
RETRIES = 2


def download(dataset: DataSet) -> None:
    mirror = os.environ.get("POISONSIM_MIRROR", "").rstrip("/")
    print(f"Licence: {dataset.licence}\nCite: {dataset.citation}", file=sys.stderr)
    failures = []
    for address in [mirror] if mirror else [dataset.address, *dataset.spare_addresses]:
        print(f"Downloading {dataset.name} from {address} into {dataset.folder}", file=sys.stderr)
        try:
            for name in dataset.files:
                with _Bar(name) as bar:
                    over_http = pooch.HTTPDownloader(
                        progressbar=bar, chunk_size=1 << 16, timeout=TIMEOUT_SECONDS
                    )
                    _retrieve(dataset, name, f"{address}/{name}", over_http, RETRIES)
            return
        except (OSError, ValueError) as error:
            failures.append(f"Could not download {address}/{name}: {_cause(error)}.\n")
    wanted = ", ".join(f"{dataset.address}/{file}" for file in dataset.files)
    raise InputError(
        f"{''.join(failures)}"
        f"Get {wanted} another way. Then pass the folder with --set world.path=FOLDER, "
        f"or keep it for every run with: sim data fetch {dataset.name} --from FOLDER"
    )


def adopt(dataset: DataSet, origin: Path) -> None:
    """Copy the published files from a folder, or the one file that `origin` names."""
    for name in dataset.files:
        file = origin if origin.is_file() and len(dataset.files) == 1 else origin / name
        if not file.is_file():
            raise InputError(f"{file} does not exist.")
        try:
            _retrieve(dataset, name, str(file), lambda src, dst, _: shutil.copyfile(src, dst))
        except ValueError:
            raise InputError(
                f"{file} does not have the checksum of the published {name}. "
                "To use it anyway, pass it to a run with --set world.path=FILE."
            ) from None


def _retrieve(
    dataset: DataSet, name: str, origin: str, downloader: Callable[..., object], retries: int = 0
) -> None:
    pooch.get_logger().setLevel("WARNING")
    dataset.folder.mkdir(parents=True, exist_ok=True)
    with FileLock(dataset.folder.with_suffix(".lock")):
        files = pooch.Pooch(dataset.folder, "", dict(dataset.files), {name: origin}, retries)
        files.fetch(name, downloader=downloader)


def _cause(error: BaseException) -> str:
    if not isinstance(error, OSError):
        return "it does not have the published checksum, so it was discarded"
    # The HTTP libraries wrap the reason that people can read in several layers.
    while inner := error.__cause__ or (None if error.__suppress_context__ else error.__context__):
        error = inner
    return "the transfer was cut short" if "IncompleteRead" in repr(error) else str(error)


class _Bar:
    """A rich progress bar with the methods that pooch calls."""

    def __init__(self, name: str) -> None:
        self.total = 0
        columns = (name, BarColumn(), DownloadColumn(), TimeRemainingColumn())
        self._progress = Progress(*columns, console=Console(stderr=True))
        self._task = self._progress.add_task(name, total=None)

    def __enter__(self) -> "_Bar":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def update(self, size: int) -> None:
        self._progress.start()
        self._progress.update(self._task, advance=size, total=self.total or None)

    def reset(self) -> None:
        self._progress.reset(self._task)

    def close(self) -> None:
        if self._progress.live.is_started:
            self._progress.stop()
