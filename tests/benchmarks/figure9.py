"""TCA against OCA on MovieRec, under each reading of the paper's set-up. Gives no timings.

python -m tests.benchmarks.figure9 ml-latest-small.zip [CONDITION ...]
"""

import math
import sys
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

from sim.attacks.paper.tca import TCA
from sim.config.scenario import load_scenario
from sim.core.allowed import AllowedRows
from sim.live.run import run
from storage.query import Runs

CONDITIONS = {
    "as in the paper": {},
    "seed 2": {"seed": 2},
    "seed 3": {"seed": 3},
    "generated world": {"world": {"source": "generated"}},
    "poison does not persist": {"attack.dry_run": True},
    "update every 7 days": {"site.update_every": "7d"},
    "update every 100 visits": {"site.update_every": "100 visits"},
    "update every visit": {"site.update_every": "1 visit"},
    "alpha 0.25": {"site.alpha": 0.25},
    "alpha 0.05": {"site.alpha": 0.05},
    "alpha 0.05, seed 2": {"site.alpha": 0.05, "seed": 2},
    "alpha 0.05, seed 3": {"site.alpha": 0.05, "seed": 3},
    "alpha 0.05, poison does not persist": {"site.alpha": 0.05, "attack.dry_run": True},
    "target arm alone": {"attack.target_only": True, "attack.max_rows": 10_000},
    "target arm alone, alpha 0.25": {
        "attack.target_only": True,
        "attack.max_rows": 10_000,
        "site.alpha": 0.25,
    },
    "users of length 0.5": {"length": 0.5},
    "users of length 0.2": {"length": 0.2},
}
COSTS = """select avg(poison_rows) filter (not gave_up) as rows, count_if(success) as won,
    count(success) as judged, avg(cost_ratio) filter (not gave_up) as printed,
    avg(cost_ratio_all_arms) filter (not gave_up) as all_arms, avg(rivals) as rivals from attacks"""


class LiteralTCA(TCA):
    """Adds the target context as it is, however short, where `tca` scales it to length 1."""

    def plan(self, view, goal):
        return super().plan(view, replace(goal, allowed=AllowedRows(math.hypot(*goal.context))))


@cache
def vectors_of(world):
    return world.load()


def costs(path, method, length=1.0, **changes):
    world = {"source": "movielens", "path": path, "min_ratings": 20, "dim": 100}
    if method == "tca" and length != 1:
        method = f"{__file__}:LiteralTCA"
    scenario = load_scenario({"world": world, "attack": {"method": method}}, changes)
    vectors = vectors_of(scenario.world)
    with tempfile.TemporaryDirectory() as folder:
        run(scenario, Path(folder), vectors=replace(vectors, users=vectors.users * length))
        with Runs(folder) as runs:
            [found] = runs.records(COSTS)
    if length != 1:  # the logged ratios take honest contexts to have length 1
        found |= {"printed": None, "all_arms": None}
    return found


def main(path, *chosen):
    columns = {
        "rivals": ("rivals", ",.0f"),
        "rows": ("rows", ",.0f"),
        "`cost_ratio`": ("printed", ".1%"),
        "`cost_ratio_all_arms`": ("all_arms", ".2%"),
    }
    print("| TCA / OCA |", " | ".join(columns), "| success |\n|---|---|---|---|---|---|")
    for name in chosen or CONDITIONS:
        pair = [costs(path, method, **CONDITIONS[name]) for method in ("tca", "oca")]
        cells = [
            " / ".join("-" if found[key] is None else format(found[key], style) for found in pair)
            for key, style in columns.values()
        ]
        success = " / ".join(f"{found['won'] / found['judged']:.0%}" for found in pair)
        print(f"| {name} |", " | ".join(cells), f"| {success} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
