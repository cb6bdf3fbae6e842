"""How time and memory grow with the job, in generated worlds.

python -m tests.benchmarks.scaling [sizes] [plugins] [long]
"""

import sys
import tempfile
import time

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


def plugins():
    def seconds(days, **tables):
        scenario = {
            "days": days,
            "world": {
                "source": "generated",
                "shape": "positive",
                "users": 2000,
                "arms": 10,
                "dim": 10,
            },
            "site": {"visits_per_day": 200},
        }
        with tempfile.TemporaryDirectory() as folder:
            started = time.perf_counter()
            sim.run(scenario | tables, folder)
            return time.perf_counter() - started

    print("Ten times the days (30, then 300; 10 arms, 10 dimensions, 200 visits a day):")
    attack = {"first_day": 2, "targets": "random"}
    cases = {name: {"attack": attack | {"method": name}} for name in ATTACKS if name != "file"}
    for name, tables in (
        cases | {kind: {"defenses": [{"kind": kind}]} for kind in DEFENSES}
    ).items():
        seconds(3, **tables)
        short, long = seconds(30, **tables), seconds(300, **tables)
        print(f"  {name:<15}{short:6.2f} s{long:7.2f} s{long / short:6.1f} times", flush=True)


if __name__ == "__main__":
    for part in (sizes, plugins, long):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
