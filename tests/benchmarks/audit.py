"""The audit of a large generated log, and what `cheapest` adds to a MovieRec run.

python -m tests.benchmarks.audit [--small]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tests.benchmarks.command import measure
from tests.naive import sphere

DIM, TARGETS = 50, 100


def write_log(folder, rows, arms):
    rng = np.random.default_rng(0)
    tastes, shown = sphere(rng, arms, DIM), rng.integers(arms, size=rows)
    for name, chosen in (("log", shown), ("targets", shown[:TARGETS])):
        contexts = sphere(rng, len(chosen), DIM)
        table = {
            "arm": chosen,
            "reward": rng.random(len(chosen)) < (1 + np.vecdot(contexts, tastes[chosen])) / 2,
            "context": pa.FixedSizeListArray.from_arrays(contexts.ravel(), DIM),
        }
        pq.write_table(pa.table(table), folder / f"{name}.parquet")
    return "audit", folder / "log.parquet", "--targets", folder / "targets.parquet"


def main(small):
    rows, arms = (5_000, 20) if small else (1_000_000, 1_000)
    tiny = ["--set", "world.users=500", "--set", "world.arms=50", "--set", "days=32"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measure(*write_log(folder, 5_000, 20))  # compiles the kernels
        seconds, gigabytes = measure(*write_log(folder, rows, arms))
        print(f"Audit of {rows:,} generated rows, {arms:,} arms, {DIM} dims, {TARGETS} targets:")
        print(f"  {seconds:.1f} s (target: under 20), {gigabytes:.2f} GB (target: under 2)")

        def run(method, out, size):
            setting = f"attack.method={method}"
            return measure("run", "movierec_30day", "--set", setting, "--out", folder / out, *size)

        run("cheapest", "warm", tiny)
        oca, cheapest = (run(name, name, tiny if small else [])[0] for name in ("oca", "cheapest"))
        print(f"MovieRec (generated) with bounds: OCA {oca:.1f} s, cheapest {cheapest:.1f} s")
        print(f"  {cheapest / oca:.2f} times as long (target: at most 2)")


if __name__ == "__main__":
    main("--small" in sys.argv)
