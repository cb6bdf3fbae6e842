"""What the defenses cost: python -m tests.benchmarks.defended [time] [days] [real]

`real` needs POISONSIM_TEST_DATA. All other worlds are generated.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import sim

RECOMMENDED = [{"kind": "recommended"}]
SMALL = {"source": "generated", "users": 37319, "arms": 40, "dim": 35}


def seconds(scenario, settings):
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        sim.run(scenario, Path(folder, "run"), settings)
        return time.perf_counter() - start


def run_time():
    for name, scenario in (("MovieRec", "movierec_defended"), ("40 arms", {"world": SMALL})):
        settings = {"days": 60, "attack.method": "oca", "attack.dry_run": False}
        bare, defended = (
            min(seconds(scenario, settings | {"defenses": stack}) for _ in range(2))
            for stack in ([], RECOMMENDED)
        )
        print(f"{name} under oca: {defended:.2f} s defended / {bare:.2f} s = {defended / bare:.1f}")
    print(f"movierec_defended: {seconds('movierec_defended', {}):.1f} s")


def more_days():
    for kind in ("huber", "trim", "discount", "window"):
        scenario = {"world": SMALL, "attack": {"method": "none"}, "defenses": [{"kind": kind}]}
        short = min(seconds(scenario, {"days": 30}) for _ in range(2))
        long = seconds(scenario, {"days": 300})
        print(f"{kind}: {long:.2f} s for 300 days / {short:.2f} s for 30 = {long / short:.1f}")


def real_worlds():
    data = Path(os.environ["POISONSIM_TEST_DATA"])
    jester = {"source": "jester", "path": str(data / "jester")}
    films = {"source": "movielens", "path": str(data / "movielens" / "ml-latest-small.zip")}
    films |= {"min_ratings": 70, "dim": 16}
    cases = {
        "Jester": (jester, {}),
        "Jester, alpha 0.5": (jester, {"alpha": 0.5}),
        "Jester, noise 0.3": (jester | {"noise": 0.3}, {}),
        "Jester, 200 visits a day": (jester, {"visits_per_day": 200}),
        "Jester, real ratings": (jester | {"rewards": "ratings"}, {}),
        "Jester, drift 0.1": (jester | {"drift": 0.1}, {}),
        "Jester, a fifth change": (jester | {"changes": [{"day": 31, "share": 0.2}]}, {}),
        "ml-latest-small": (films, {}),
        "ml-latest-small, alpha 0.25": (films, {"alpha": 0.25}),
    }
    for name, (world, site) in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            for seed in (201, 202, 203):
                scenario = {"seed": seed, "days": 60, "world": world, "site": site}
                scenario["attack"] = {"method": "none", "first_day": 31}
                for stack in ([], RECOMMENDED):
                    sim.run(scenario | {"defenses": stack}, Path(folder, f"{seed}-{len(stack)}"))
            sql = "SELECT learning_kept FROM defense_costs WHERE defense = 'recommended'"
            print(f"{name}: learning_kept {sim.query(folder, sql)[0][0].as_py():.3f}", flush=True)


if __name__ == "__main__":
    jobs = {"time": run_time, "days": more_days, "real": real_worlds}
    for job in sys.argv[1:] or jobs:
        jobs[job]()
