from dataclasses import replace
from pathlib import Path

from sim.studies.bench.suite import Condition, chosen_suite

SUSPECTS = Path(__file__).with_name("suspects.py")
SMALL = Condition(
    "", {"users": 300, "arms": 8, "dim": 5, "shape": "sphere"}, {"visits_per_day": 150}
)


def tiny_suite(**changes):
    suite = chosen_suite(quick=True, shift=7)
    return replace(suite, **{"conditions": {"quiet": SMALL}, "threats": ("lead_0",)} | changes)
