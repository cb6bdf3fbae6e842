"""The cores and memory that this process may use, in a container or a cluster's job too.

joblib and Dask read one control group (cgroup) only, and a limit may be on any group above it.
"""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

OWN_GROUPS = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")


@cache
def core_count() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    for group in _groups("cpu"):
        match _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                cores = min(cores, math.ceil(quota / period))
    return cores


def memory_bytes() -> int:
    import psutil

    caps = [psutil.virtual_memory().total]
    for group in _groups("memory"):
        caps += _numbers(group, "memory.max", "memory.limit_in_bytes")
    return min(caps)


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of those above it, in cgroup v2 and v1."""
    for line in _text(OWN_GROUPS).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            top = GROUPS / controller if controllers else GROUPS
            yield from (top / group for group in (own, *own.parents))


def _numbers(group: Path, *files: str) -> list[int]:
    """No limit is written as "max" or -1, which are left out."""
    words = [word for file in files for word in _text(group / file).split()]
    return [int(word) for word in words if word.isdecimal()]


def _text(file: Path) -> str:
    with suppress(OSError):
        return os.fsdecode(file.read_bytes())
    return ""
