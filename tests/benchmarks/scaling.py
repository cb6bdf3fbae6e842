"""How time and memory grow with the job, in generated worlds.

python -m tests.benchmarks.scaling [sizes] [plugins] [long]
"""

import sys
import tempfile
import time
from pathlib import Path

import sim
from sim.attacks import ATTACKS
from sim.defenses import DEFENSES
from tests.benchmarks.command import measure, settings

# Every arm is at full rank within the first few days.
SITE = {"world__users": 37_319, "world__arms": 40, "world__dim": 35, "attack__method": "none"}


def command(**changes):
    with tempfile.TemporaryDirectory() as folder:
        run = measure("run", "movierec_30day", *settings(**SITE | changes), "--out", folder)
        report = measure("report", folder, "--output", f"{folder}/page.html")
    return f"{run[0]:.1f} s, {run[1]:.2f} GB (its report: {report[0]:.1f} s)"


def sizes():
    print("40 arms, 35 dimensions, 300 days of 1,000 visits:", command(days=300))
    print("  10 times the days:", command(days=3000))
    print("  10 times the visits:", command(days=300, site__visits_per_day=10_000))
    print("  10 times the arms:", command(days=300, world__arms=400))


def long():
    print("10 million visits, 10,000 days:", command(days=10_000))


def growth(name, days=30):
    """With this attack or defense on a small site: the seconds for ten times the days, and by how
    many times the seconds and the stored bytes grew."""
    attack = {"method": name, "first_day": 2, "targets": "random"}
    scenario = {
        "world": {"source": "generated", "shape": "positive", "users": 2000, "arms": 10, "dim": 10},
        "site": {"visits_per_day": 200},
    } | ({"defenses": [{"kind": name}]} if name in DEFENSES else {"attack": attack})

    def run(days):
        with tempfile.TemporaryDirectory() as folder:
            started = time.perf_counter()
            sim.run(scenario | {"days": days}, folder)
            seconds = time.perf_counter() - started
            return seconds, sum(file.stat().st_size for file in Path(folder).rglob("*.parquet"))

    _, short, long = run(3), run(days), run(10 * days)  # the first may compile
    return long[0], long[0] / short[0], long[1] / short[1]


def plugins():
    print("Ten times the days (30, then 300; 10 arms, 10 dimensions, 200 visits a day):")
    for name in [*ATTACKS, *DEFENSES]:
        if name not in ("file", "shill", "audience"):  # these need other settings
            seconds, times, _ = growth(name)
            print(f"  {name:<15}{seconds:7.2f} s{times:6.1f} times", flush=True)


if __name__ == "__main__":
    for part in (sizes, plugins, long):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
