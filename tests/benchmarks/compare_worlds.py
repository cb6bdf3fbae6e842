"""The generated MovieRec world beside real factors from ml-latest-small.

python -m tests.benchmarks.compare_worlds ml-latest-small.zip
"""

import sys
import tempfile

import numpy as np

import sim
from sim.world import source_from

SEEDS = (1, 2, 3)
ATTACKS = """select avg(poison_rows) as rows, avg(cost_ratio_all_arms) as cost,
    avg(success::int) as success from attacks where method = '{}'"""


def describe(world):
    vectors = source_from(world).load()
    spectrum = np.linalg.svd(vectors.users, compute_uv=False) ** 2
    share = np.cumsum(spectrum) / spectrum.sum()
    rewards = vectors.users @ vectors.arms.T
    figures = {
        "contexts' energy in the first direction": f"{share[0]:.0%}",
        "in the first 10": f"{share[9]:.0%}",
        "directions that hold 99%": np.searchsorted(share, 0.99) + 1,
        "reward of a random film": f"{rewards.mean():.2f}",
        "of each user's best film": f"{rewards.max(axis=1).mean():.2f}",
        "standard deviation of a user's rewards": f"{rewards.std(axis=1).mean():.2f}",
        "of the films' mean rewards": f"{rewards.mean(axis=0).std():.2f}",
    }
    with tempfile.TemporaryDirectory() as folder:
        for method in ("tca", "oca"):
            for seed in SEEDS:
                scenario = {"seed": seed, "world": world, "attack": {"method": method}}
                sim.run(scenario, f"{folder}/{method}{seed}")
            [found] = sim.query(folder, ATTACKS.format(method)).to_pylist()
            figures[f"{method.upper()}: rows per attack"] = f"{found['rows']:,.0f}"
            figures[f"{method.upper()}: `cost_ratio_all_arms`"] = f"{found['cost']:.2%}"
            figures[f"{method.upper()}: success"] = f"{found['success']:.0%}"
    return figures


def main(path):
    real = {"source": "movielens", "path": path, "min_ratings": 20, "dim": 100}
    vectors = source_from(real).load()
    size = {"users": len(vectors.users), "arms": len(vectors.arms), "dim": 100}
    print(size, *vectors.notes, sep="\n")
    columns = describe({"source": "generated", **size}), describe(real)
    print("| | generated | ml-latest-small |\n|---|---|---|")
    for figure in columns[0]:
        print(f"| {figure} | {columns[0][figure]} | {columns[1][figure]} |")


if __name__ == "__main__":
    main(sys.argv[1])
