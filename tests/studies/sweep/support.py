"""A tiny sweep, and a defense that misbehaves on request."""

import time

import psutil

from tests.small import records

WORLD = {"source": "generated", "users": 100, "arms": 6, "dim": 4}
TINY = {
    "days": 5,
    "world": WORLD,
    "site": {"visits_per_day": 30},
    "attack": {"method": "oca", "first_day": 3, "targets": "random"},
}
TINY_TOML = """
days = 5
world = {source = "generated", users = 100, arms = 6, dim = 4}
site.visits_per_day = 30
attack = {method = "oca", first_day = 3, targets = "random"}
"""
PLUGIN = """
import os
import time
from pathlib import Path

from threadpoolctl import threadpool_info

from sim.core.settings import UserPath


class Moody:
    def __init__(self, mood: str = "calm", signals: str = "", path: UserPath | None = None):
        self.mood, self.signals = mood, Path(signals)
        self.floor = float(path.read_text()) if path else -0.5

    def weigh(self, rows, update):
        if self.mood == "raise":
            raise ZeroDivisionError("a bad mood")
        if self.mood == "crash":
            os._exit(7)
        if self.mood == "talk":
            blas = {pool["num_threads"] for pool in threadpool_info()}
            print("threads", os.environ["POISONSIM_THREADS"], blas)
        if self.mood == "wait" and not (self.signals / "go").exists():
            (self.signals / f"{os.getpid()}.pid").touch()
            while not (self.signals / "go").exists():
                time.sleep(0.02)
        return rows.reward > self.floor
"""


def tiny(sweep, **tables):
    return TINY | tables | {"sweep": sweep}


def results(folder, where="true"):
    """All that the chosen runs logged about visits, attacks and poison."""
    return [
        records(
            folder,
            f"SELECT seed, v.* EXCLUDE run_id FROM {view} v JOIN runs USING (run_id) "
            f"WHERE {where} ORDER BY ALL",
        )
        for view in ("visits", "attacks", "poison")
    ]


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def waiting_worker(signals):
    """The process that a Moody defense has stopped within a run."""
    file = eventually(lambda: next(signals.glob("*.pid"), None))
    file.unlink()
    return psutil.Process(int(file.stem))


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
