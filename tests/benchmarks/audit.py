"""The audit of large generated logs, and what `cheapest` adds to a MovieRec run.

python -m tests.benchmarks.audit [--small | --tenth]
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
    """A log of 30 days with accounts, in which arms are shown at random, and some targets."""
    rng = np.random.default_rng(0)
    tastes = sphere(rng, arms, DIM)

    def visits(numbers):
        shown, contexts = rng.integers(arms, size=len(numbers)), sphere(rng, len(numbers), DIM)
        chances = (1 + np.vecdot(contexts, tastes[shown])) / 2
        return pa.table(
            {
                "arm": shown,
                "reward": rng.random(len(numbers)) < chances,
                "context": pa.FixedSizeListArray.from_arrays(contexts.ravel(), DIM),
                "user_id": rng.integers(rows // 10, size=len(numbers)),
                "timestamp": 1_700_000_000 + numbers * 30 * 86_400 // rows,
            }
        )

    pq.write_table(targets := visits(np.arange(TARGETS)), folder / "targets.parquet")
    with pq.ParquetWriter(folder / "log.parquet", targets.schema) as writer:
        for numbers in np.array_split(np.arange(rows), 1 + rows // 250_000):
            writer.write_table(visits(numbers))
    return "audit", folder / "log.parquet", "--targets", folder / "targets.parquet"


def with_page(folder, rows, arms):
    audit = write_log(folder, rows, arms)[:2]
    seconds, gigabytes = measure(*audit, "--report", folder / "audit.html")
    print(f"Audit of {rows:,} generated rows, {arms:,} arms, {DIM} dims, with its page:")
    print(f"  {seconds:.1f} s, {gigabytes:.2f} GB (target at 5,000,000 rows: under 60 s and 4 GB)")


def main(small, tenth):
    rows, arms = (5_000, 20) if small else (1_000_000, 1_000)
    tiny = ["--set", "world.users=500", "--set", "world.arms=50", "--set", "days=32"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measure(*write_log(folder, 5_000, 20))  # compiles the kernels
        with_page(folder, rows if small else 500_000, arms)
        if tenth:
            return
        if not small:
            with_page(folder, 5_000_000, arms)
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
    main("--small" in sys.argv, "--tenth" in sys.argv)
