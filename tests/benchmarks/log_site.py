"""Building a site from a large generated log, and opening it again from the cache.

python -m tests.benchmarks.log_site [--small] [--csv]
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from tests.benchmarks.command import measure, settings
from tests.naive import sphere

DIM, BLOCK = 50, 100_000


def blocks(rows, arms):
    rng = np.random.default_rng(0)
    tastes = sphere(rng, arms, DIM)
    for start in range(0, rows, BLOCK):
        shown, contexts = rng.integers(arms, size=BLOCK), sphere(rng, BLOCK, DIM).round(5)
        table = {
            "item_id": shown,
            "click": rng.random(BLOCK) < 0.1 + 0.2 * np.vecdot(contexts, tastes[shown]),
            "user_id": rng.integers(rows // 10, size=BLOCK),
            "timestamp": 1_700_000_000 + start + np.arange(BLOCK),
        }
        yield pa.table(table | {f"x{i}": column for i, column in enumerate(contexts.T)})


def main():
    rows, arms = (500_000, 100) if "--small" in sys.argv else (5_000_000, 1000)
    suffix, writer = ("parquet", pq.ParquetWriter)
    if "--csv" in sys.argv:
        suffix, writer = "csv", pyarrow.csv.CSVWriter
    with tempfile.TemporaryDirectory() as folder:
        path, os.environ["POISONSIM_CACHE"] = Path(folder, f"log.{suffix}"), folder
        with writer(str(path), next(blocks(rows, arms)).schema) as file:
            for block in blocks(rows, arms):
                file.write_table(block)
        print(f"A generated {suffix} log of {rows:,} rows, {arms:,} arms and {DIM} features")
        for name in ("built", "from the cache"):
            seconds, peak = measure("data", "prepare", "own_log", *settings(world__path=path))
            print(f"{name}: {seconds:.1f} s, {peak:.2f} GB")


if __name__ == "__main__":
    main()
