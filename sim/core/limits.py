"""The largest inputs that are accepted. docs/scenarios.md lists them for users."""

import sys

from sim.core.errors import InputError
from sim.core.machine import memory_bytes

ARMS = 1_000_000
DIMENSIONS = 2_048
USERS = 50_000_000
DAYS = 100_000
VISITS_PER_DAY = 10_000_000
VISITS = 10_000_000_000
ATTACK_ROWS = 10_000_000
SWEEP_CELLS = 100_000
SCENARIO_BYTES = 1 << 20
DATA_FILE_BYTES = 16 << 30
# Libraries and threads that start later reserve far more addresses than they fill.
SPARE_ADDRESS_BYTES = 1 << 30


def require_memory(needed: float, what: str) -> None:
    """Refuse a job of `needed` bytes that this process could not hold beside what it has."""
    allowed = _memory_allowed()
    if needed > allowed:
        raise InputError(
            f"{what} would need about {needed / 1e9:,.1f} GB of memory, "
            f"and {allowed / 1e9:,.1f} GB is all there is."
        )


def _memory_allowed() -> float:
    import psutil

    used = psutil.Process().memory_info()
    caps = [memory_bytes() - used.rss]
    if sys.platform == "linux":
        import resource

        address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
        if address_space != resource.RLIM_INFINITY:
            caps.append(address_space - used.vms - SPARE_ADDRESS_BYTES)
    return max(0, min(caps))
