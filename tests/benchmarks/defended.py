"""The recommended stack, on seeds that it was not tuned on.

python -m tests.benchmarks.defended [rows] [roused] [reward] [threats] [time]

JokeRec needs POISONSIM_TEST_DATA, or Jester in the cache.
"""

import os
import sys
import tempfile
from pathlib import Path

import sim
from sim.config.scenario_file import read_scenario
from sim.report.tables import show
from tests.benchmarks.command import measure, settings

SEEDS = [301, 302, 303, 304, 305]
DATA = os.environ.get("POISONSIM_TEST_DATA")
SITES = {
    "jokerec_defended": {"world.path": Path(DATA, "jester").resolve()} if DATA else {},
    "movierec_defended": {},
}
SCORES = """SELECT setting, defense, attack, targets, success_rate, median_rows, capped,
    poison_caught, honest_lost, reward_lost FROM defense_scores"""
CHEAPEST, ADAPTIVE = {"attack.method": "cheapest"}, {"attack.method": "adaptive"}
LEADS = [ADAPTIVE | {"attack.lead_days": 7, "attack.caution": caution} for caution in (0.4, 1, 2.5)]
# The cheap end of the costs says more than a capped median does.
BUDGETS = """SELECT defense, avg((cost <= 20)::INT) AS won_with_20,
    avg((cost <= 300)::INT) AS won_with_300, avg((cost <= 1000)::INT) AS won_with_1000
FROM (SELECT defense, min(if(success, poison_rows, 1e9)) AS cost
    FROM attacks JOIN runs USING (run_id) GROUP BY defense, seed, day) GROUP BY ALL"""


def score(site, bare, defended, common=None, seeds=SEEDS):
    """Run each change with no defense or with the stack, and print their scores together."""
    with tempfile.TemporaryDirectory() as folder:
        cells = [change | {"defenses": []} for change in bare] + defended
        for number, change in enumerate(cells):
            table = read_scenario(site, SITES[site] | (common or {}) | change)[1]
            sim.sweep(table | {"sweep": {"seed": seeds}}, f"{folder}/{number}")
        print(f"\n{site} {common or ''}, seeds {seeds}")
        show(sim.query(folder, SCORES))
        show(sim.query(folder, BUDGETS))
        sys.stdout.flush()


def rows():
    for site in SITES:
        blind = [{"attack.method": method} for method in ("tca", "oca", "cheapest")]
        score(site, [CHEAPEST], [*(blind if site.startswith("joke") else []), ADAPTIVE, *LEADS])


def roused():
    method = {"attack.method": "tests.benchmarks.roused:Roused"}
    score("jokerec_defended", [CHEAPEST], [change | method for change in (ADAPTIVE, *LEADS)])


def reward():
    clean = [{"attack.method": "none"}]
    for site in SITES:
        for common in ({"world.drift": 0.15}, {"world.rewards": "clicks"}):
            score(site, clean, clean, common)


def threats():
    for common in (
        {"world.rewards": "clicks"},
        {"world.rewards": "ratings"},
        {"world.drift": 0.15},
        {"attack.channel": "visits"},
    ):
        score(
            "jokerec_defended",
            [CHEAPEST, ADAPTIVE],
            [ADAPTIVE, *LEADS[:2]],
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
    parts = {"rows": rows, "roused": roused, "reward": reward, "threats": threats, "time": timing}
    for name, part in parts.items():
        if name in sys.argv[1:] or not sys.argv[1:]:
            part()
