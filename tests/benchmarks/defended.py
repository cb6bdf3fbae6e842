"""The recommended stack, on seeds that it was not tuned on.

python -m tests.benchmarks.defended [rows] [reward] [threats] [time]

JokeRec needs POISONSIM_TEST_DATA, or Jester in the cache.
"""

import os
import sys
import tempfile
from pathlib import Path

import sim
from sim.report.tables import show
from sim.scenario_file import read_scenario
from tests.benchmarks.command import measure, settings

SEEDS = [201, 202, 203, 204, 205]
DATA = os.environ.get("POISONSIM_TEST_DATA")
SITES = {
    "jokerec_defended": {"world.path": Path(DATA, "jester").resolve()} if DATA else {},
    "movierec_defended": {},
}
SCORES = """SELECT setting, defense, attack, targets, success_rate, median_rows, capped,
    poison_caught, honest_lost, reward_lost FROM defense_scores"""
CHEAPEST, ADAPTIVE = {"attack.method": "cheapest"}, {"attack.method": "adaptive"}
LEAD = ADAPTIVE | {"attack.lead_days": 7}


def score(site, bare, defended, common=None, seeds=SEEDS):
    """Run each change with no defense or with the stack, and print their scores together."""
    with tempfile.TemporaryDirectory() as folder:
        cells = [change | {"defenses": []} for change in bare] + defended
        for number, change in enumerate(cells):
            table = read_scenario(site, SITES[site] | (common or {}) | change)[1]
            sim.sweep(table | {"sweep": {"seed": seeds}}, f"{folder}/{number}")
        print(f"\n{site} {common or ''}, seeds {seeds}")
        show(sim.query(folder, SCORES))
        sys.stdout.flush()


def rows():
    for site in SITES:
        blind = [{"attack.method": method} for method in ("tca", "oca", "cheapest")]
        score(site, [CHEAPEST], [*(blind if site.startswith("joke") else []), ADAPTIVE, LEAD])


def reward():
    clean = [{"attack.method": "none"}]
    for site in SITES:
        for common in ({"world.drift": 0.15}, {"world.rewards": "clicks"}):
            score(site, clean, clean, common)


def threats():
    for common in (
        {"world.rewards": "clicks"},
        {"world.rewards": "ratings"},
        {"attack.channel": "visits"},
    ):
        score(
            "jokerec_defended",
            [CHEAPEST, ADAPTIVE],
            [ADAPTIVE, LEAD],
            common | {"attack.last_day": 40},
            SEEDS[:2],
        )


def timing():
    def seconds(site, **changes):
        with tempfile.TemporaryDirectory() as folder:
            return measure("run", site, *settings(**SITES[site], **changes), "--out", folder)[0]

    for method in ("none", "oca"):
        live = {"attack__method": method, "attack__dry_run": "false"}
        bare = min(seconds("movierec_defended", **live, defenses="[]") for _ in range(3))
        stack = min(seconds("movierec_defended", **live) for _ in range(3))
        print(
            f"MovieRec, {method}: {stack:.1f} s with the stack, {bare:.1f} s without (target: 2x)"
        )
    print(
        f"30 adaptive attacks on defended JokeRec: {seconds('jokerec_defended'):.0f} s (target: 60)"
    )


if __name__ == "__main__":
    for name, part in {"rows": rows, "reward": reward, "threats": threats, "time": timing}.items():
        if name in sys.argv[1:] or not sys.argv[1:]:
            part()
