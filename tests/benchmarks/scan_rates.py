"""What `sim scan` finds, misses and wrongly suspects.

python -m tests.benchmarks.scan_rates [clean] [planted] [adaptive] [--seed N]

All logs but Open Bandit's are generated. Those two need POISONSIM_TEST_DATA. The scan is not told
the site's alpha. Half of the planted logs have no accounts, and in a third the site is updated at
08:00, so that the scan's periods, which end at midnight, cut the attack in two.
"""

import argparse
import os
from collections import defaultdict
from functools import cache, partial
from pathlib import Path

import numpy as np

import sim
from sim.core.blas import one_blas_thread
from tests.benchmarks import planted_logs as logs


def site(days=30, visits=1000, alpha=0.5, **world):
    return {
        "days": days,
        "world": {"source": "generated", "users": 20_000, "arms": 30, "dim": 12, **world},
        "site": {"visits_per_day": visits, "alpha": alpha},
    }


CLICKS = {"rewards": "binary", "click_rate": 0.05}
NEWS = {"shape": "clusters", "dim": 6, "arms": 60, "activity": 0.7, "arm_lifetime_days": 5}
CHANGE = {"changes": [{"day": 15, "share": 0.3}]}
SITES = {
    "linear": site(alpha=2.36, dim=35, arms=40),
    "sphere": site(shape="sphere", dim=10),
    "clicks": site(visits=2000, **CLICKS),
    "rare clicks": site(visits=3000, alpha=0.1, shape="clusters", **CLICKS | {"click_rate": 0.005}),
    "news": site(15, 5000, 0.15, **NEWS, **CLICKS | {"click_rate": 0.02}),
    "drift": site(drift=0.05, shape="sphere", dim=6),
    "sudden change": site(shape="sphere", dim=6, **CHANGE),
    "sudden change, clicks": site(visits=3000, alpha=0.2, shape="clusters", **CHANGE, **CLICKS),
    "new arms": site(arm_lifetime_days=6, arms=60, shape="positive", noise=0.3),
    "regulars": site(activity=1.1, users=2000, dim=6),
    "regulars, clicks": site(activity=1.1, users=2000, **CLICKS),
}
ATTACKED = ("linear", "sphere", "clicks", "rare clicks")
OPEN_BANDIT = Path(os.environ.get("POISONSIM_TEST_DATA", "")) / "open_bandit"
REAL = {file.name.partition(".")[0]: file for file in sorted(OPEN_BANDIT.glob("*.csv.gz"))}
LEAST_CHANGE = 0.005


def simulated(name, seed, **attack):
    scenario = SITES[name] | ({"attack": attack} if attack else {})
    return logs.simulated(scenario | {"world": scenario["world"] | {"seed": seed}}, seed)


@cache
def unattacked(name, seed):
    return logs.open_bandit(REAL[name], alpha=0.1) if name in REAL else simulated(name, seed)


def clean(seed, count=6):
    print("Logs with no poison: a third have no accounts, and a third no times either")
    makers = {name: partial(simulated, name) for name in SITES} | {
        f"one-hot, {rewards}": partial(logs.one_hot_log, rewards=rewards)
        for rewards in ("clicks", "stars", "revenue")
    }
    shares = {
        name: [
            _suspect_share(make(seed + i).table(accounts=i % 3 == 0, times=i % 3 < 2))
            for i in range(count)
        ]
        for name, make in makers.items()
    } | {name: [_suspect_share(file)] for name, file in REAL.items()}
    for name, found in (shares | {"all": np.concatenate(list(shares.values()))}).items():
        print(
            f"  {name:24} alarms in {np.count_nonzero(found)} of {len(found)}; suspect rows: "
            f"mean {np.mean(found):.3%}, most {max(found):.3%}"
        )
    print("  Targets: at most 1 log in 20, and 0.1% of rows")


def _suspect_share(log):
    return sim.scan(log)["suspect"].to_numpy().mean()


def _plantings(name, seed):
    log, rng = unattacked(name, 0 if name in REAL else seed), np.random.default_rng(seed)
    for observed, label in ((False, ""), (True, ", real contexts")):
        for method in ("tca", "oca", "cheapest"):
            yield method + label, logs.plant_for_one_user(log, method, rng, observed)
        goal, budget = ("promote", "bury")[(seed + observed) % 2], int(rng.choice([20, 40, 80]))
        if name in REAL:
            planted = logs.plant_for_audience(log, goal == "promote", budget, rng, observed)
        else:
            attack = {"goal": goal, "budget": budget, "targets": [{"arm": int(rng.integers(30))}]}
            attack |= {"first_day": 18, "contexts": "observed" if observed else "any"}
            planted = simulated(name, seed, method="audience", **attack)
        yield "audience" + label, planted
    for least in (5, 20):
        yield f"shill burst, {least} rows up", logs.plant_burst(log, rng, least)


def planted(seed, count=3):
    scores = defaultdict(list)
    for name in (*ATTACKED, *REAL):
        for own in range(seed, seed + count):
            for number, (attack, log) in enumerate(_plantings(name, own)):
                if log and log.fake.any():
                    source = "Open Bandit" if name in REAL else "generated"
                    turn = own + number
                    score = _score(log, accounts=turn % 2 == 0, hour=8 * (turn % 3 == 0))
                    scores[source, attack].append(score)
    _print(scores)
    print("  Targets: 90% of the fake rows suspect, and 80% of the change undone")


def adaptive(seed, count=4):
    """It knows the site's defense, and not the scan."""
    scores = defaultdict(list)
    for name in ("sphere", "clicks"):
        for kind in ("residual", "recommended"):
            for lead in (0, 7):
                for own in range(seed, seed + count):
                    attack = {"method": "adaptive", "targets": "random", "lead_days": lead}
                    attack |= {"first_day": 26, "last_day": 26, "max_rows": 500}
                    scenario = SITES[name] | {"attack": attack, "defenses": [{"kind": kind}]}
                    if (log := logs.simulated(scenario, own)).fake.any():
                        scores[name, f"adaptive, {kind}, {lead} days"].append(_score(log))
    _print(scores)


def _score(log, **table):
    result = sim.scan(log.table(**table))
    suspect = result["suspect"].to_numpy()
    change, left = log.share_changes(result["weight"].to_numpy())
    # A change of a few visitors says nothing.
    undone = 1 - left / change if change >= LEAST_CHANGE else np.nan
    return log.fake.sum(), suspect[log.fake].mean(), undone, suspect[~log.fake].sum()


def _print(scores):
    print("Logs with poison (means over logs; in brackets, the logs that meet the target)")
    for (source, attack), own in sorted(scores.items()):
        rows, found, undone, honest = np.array(own).T
        undone = undone[~np.isnan(undone)]
        effect = (
            f"{undone.mean():4.0%} ({(undone >= 0.8).sum()}/{len(undone)})" if len(undone) else "-"
        )
        print(
            f"  {source:11} {attack:30} {rows.min():3.0f}-{rows.max():3.0f} rows, "
            f"suspect {found.mean():4.0%} ({(found >= 0.9).sum()}/{len(found)}), "
            f"undone {effect}, honest rows suspect {honest.mean():.0f}",
            flush=True,
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (clean, planted, adaptive)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seed", type=int, default=2000, help="the scan was tuned below 2000")
    arguments = parser.parse_args()
    with one_blas_thread():
        for part in arguments.parts:
            parts[part](arguments.seed)
