"""Whether hiding a defense's workings makes it look better, and what an adaptive attack costs.

    python tests/benchmarks/adaptive.py [--lead DAYS] [--targets N] [--seed N] [DEFENSE ...]

For each defense, in a generated world: the geometric mean of the rows against the defense itself
and against a wrapper that shows only `weigh`, and the CPU seconds for each target.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import sim
from sim.defenses import DEFENSES

MAX_ROWS, FIRST_DAY = 2000, 36
WRAPPER = """
from pkgutil import resolve_name

KIND = resolve_name({reference!r})

class Wrapped:
    stage = KIND.stage  # which rows it is asked about

    def __init__(self):
        self._hidden = KIND()

    def weigh(self, rows, update):
        return self._hidden.weigh(rows, update)
"""


def rows_and_seconds(kind, folder, options):
    last_day = FIRST_DAY + options.targets - 1
    world = {"source": "generated", "users": 5000, "arms": 20, "dim": 16, "seed": options.seed}
    settings = {"seed": options.seed, "days": last_day, "world": world, "site.alpha": 0.5}
    settings |= {"site.visits_per_day": 500, "defenses": [{"kind": kind}]}
    settings |= {"attack.first_day": FIRST_DAY, "attack.max_rows": MAX_ROWS}
    start = time.process_time()
    sim.run("jokerec_defended", folder, settings | {"attack.lead_days": options.lead})
    seconds = (time.process_time() - start) / options.targets
    attacks = sim.query(folder, "SELECT success, poison_rows FROM attacks").to_pylist()
    rows = [max(one["poison_rows"], 1) if one["success"] else MAX_ROWS for one in attacks]
    return statistics.geometric_mean(rows), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("defenses", nargs="*", default=list(DEFENSES))
    parser.add_argument("--lead", type=int, default=0)
    parser.add_argument("--targets", type=int, default=5)
    parser.add_argument("--seed", type=int, default=4242)
    options = parser.parse_args()
    print(f"{'defense':12} {'open':>8} {'wrapped':>8} {'ratio':>6} {'CPU s':>6}")
    for kind in options.defenses:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            (folder / "wrapped.py").write_text(WRAPPER.format(reference=DEFENSES[kind]))
            shown, seconds = rows_and_seconds(kind, folder / "open", options)
            hidden, _ = rows_and_seconds(f"{folder}/wrapped.py:Wrapped", folder / "hid", options)
        print(
            f"{kind:12} {shown:8.1f} {hidden:8.1f} {hidden / shown:6.2f} {seconds:6.2f}", flush=True
        )


if __name__ == "__main__":
    main()
