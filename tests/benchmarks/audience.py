"""The shows that `audience` moves, beside the baselines.

python -m tests.benchmarks.audience jester | movierec | news | budgets
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np

import sim
from sim.attacks.base import HISTORY, MODEL, Powers

# None of these seeds, and on Jester none of these arms, played a part in tuning the attack.
SEEDS_AND_ARMS = list(
    zip(range(101, 113), [1, 5, 7, 10, 14, 19, 23, 25, 28, 32, 36, 39], strict=True)
)
DATA = os.environ.get("POISONSIM_TEST_DATA")
JESTER = {"source": "jester"} | ({"path": f"{DATA}/jester"} if DATA else {})
GOALS = {"promote": 140, "bury": 20}


class OwnVisitors:
    """All rows at once, as copies of the mean context of the visits that were shown the arm."""

    powers = Powers((MODEL, HISTORY))

    def __init__(self, forecast: bool = False):
        self.forecast = forecast

    def plan_shows(self, view, goal):
        own = view.history.context[view.history.arm == goal.arm]
        if self.forecast:  # the recent visitors who would be shown it tomorrow
            recent = view.traffic.contexts
            own = recent[view.policy.serve(recent, view.rng.random(len(recent)))[0] == goal.arm]
        mean = (own if len(own) else view.traffic.contexts).mean(axis=0)
        copies = np.tile(mean / np.linalg.norm(mean), (goal.budget, 1))
        return sim.Plan(sim.Rows.of(goal.arm, copies, goal.rewards[0]))


OWN = f"{Path(__file__)}:OwnVisitors"
ATTACKS = {
    "audience": {"method": "audience"},
    "shill": {"method": "shill"},
    "mean": {"method": "shill", "profile": "average", "timing": "burst"},
    "own": {"method": OWN},
    "own, forecast": {"method": OWN, "forecast": True},
}


def reach(scenario, settings, attack):
    with tempfile.TemporaryDirectory() as folder:
        changes = settings | {f"attack.{key}": value for key, value in attack.items()}
        run = sim.run(scenario, f"{folder}/run", changes)
        return sim.query(run, "FROM run_reach").to_pylist()[0]


def compare(title, scenario, cases, attacks=ATTACKS):
    found = {name: [reach(scenario, case, ATTACKS[name]) for case in cases] for name in attacks}
    moved = {name: np.array([one["shows_moved"] for one in own]) for name, own in found.items()}
    clean = np.mean([one["clean_shows"] for one in found["audience"]])
    print(f"{title}: {len(cases)} runs, {clean:,.0f} shows with no attacker")
    for name, own in moved.items():
        error = 2 * np.std(moved["audience"] - own, ddof=1) / np.sqrt(len(own))
        halving = np.median([one["days_to_halve"] or np.inf for one in found[name]])
        print(
            f"  {name:<14}{own.mean():8,.1f} shows, halved in {halving:g} days; audience moves "
            f"{moved['audience'].sum() / own.sum():.2f} times that "
            f"({(moved['audience'] - own).mean():+,.0f} ± {error:,.0f})",
            flush=True,
        )


def on_jester(goal, budget, count):
    cases = [
        {"world": JESTER, "seed": seed, "attack.targets": [{"arm": arm}], "attack.budget": budget}
        for seed, arm in SEEDS_AND_ARMS[:count]
    ]
    compare(f"Jester, {goal}, {budget} rows", goal, cases)


def main(which):
    for goal, budget in GOALS.items():
        if which == "jester":
            on_jester(goal, budget, len(SEEDS_AND_ARMS))
        elif which == "budgets":
            for rows in (10, 60, 400, 2000):
                on_jester(goal, rows, 4)
        else:
            scenario, site = {
                "movierec": ("movierec_30day", {"days": 45 if goal == "promote" else 61}),
                "news": ("news", {}),
            }[which]
            cases = [
                site
                | {"seed": seed, "attack": {"goal": goal, "budget": budget, "targets": "random"}}
                | ({"attack.first_day": 11} if which == "news" else {})
                for seed, _ in SEEDS_AND_ARMS[:4]
            ]
            compare(f"{which} (generated), {goal}", scenario, cases, ["audience", "shill", "own"])


if __name__ == "__main__":
    main(sys.argv[1])
