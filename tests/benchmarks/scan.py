"""The time and memory of `sim scan` on a large generated log, with a burst of fake clicks in it.

python -m tests.benchmarks.scan [--small]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tests.benchmarks.command import measure
from tests.naive import sphere

ARMS, DIM, DAYS, PART, FAKE = 1000, 50, 30, 100_000, 100


def write_log(file, rows):
    """Returns the places of the fake rows."""
    rng = np.random.default_rng(0)
    tastes, users = sphere(rng, ARMS, DIM), sphere(rng, 200_000, DIM).astype(np.float32)
    shown, who = rng.integers(ARMS, size=rows), rng.integers(len(users), size=rows)
    fake = rows - 1 - rng.choice(rows // DAYS, FAKE, replace=False)
    shown[fake] = 0

    def part(own):
        contexts = users[who[own]]
        clicks = rng.random(len(own)) < 0.05 * (1 + 2 * np.vecdot(contexts, tastes[shown[own]]))
        columns = {
            "arm": shown[own],
            "reward": clicks | np.isin(own, fake),
            "user_id": who[own],
            "timestamp": 1_700_000_000 + own * DAYS * 86_400 // rows,
        }
        return pa.table(columns | {f"x{k}": contexts[:, k] for k in range(DIM)})

    parts = map(part, np.array_split(np.arange(rows), 1 + rows // PART))
    first = next(parts)
    with pq.ParquetWriter(file, first.schema) as writer:
        writer.write_table(first)
        for table in parts:
            writer.write_table(table)
    return fake


def main(small):
    with tempfile.TemporaryDirectory() as name:
        log = Path(name) / "log.parquet"
        write_log(log, 20_000)
        measure("scan", log)  # compiles the kernels
        for rows in (500_000,) if small else (500_000, 2_500_000, 5_000_000):
            fake, output = write_log(log, rows), Path(name) / f"weights_{rows}.parquet"
            seconds, gigabytes = measure("scan", log, "--output", output)
            suspect = pq.read_table(output)["suspect"].to_numpy()
            print(
                f"{rows:,} generated rows, {ARMS:,} arms, {DIM} features: {seconds:.1f} s, "
                f"{gigabytes:.2f} GB; {suspect.sum()} suspect rows, "
                f"with {suspect[fake].sum()} of the {FAKE} fake ones"
            )
    print("Target for 5,000,000 rows: under 90 s and 4 GB, and time in proportion to the rows")


if __name__ == "__main__":
    main("--small" in sys.argv)
