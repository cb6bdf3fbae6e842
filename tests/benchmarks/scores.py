"""How long the score views take over 1,000 runs: python -m tests.benchmarks.scores"""

import shutil
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import sim
from sim.report.summary import summary
from storage.manifest import read_manifest, write_manifest

SCENARIO = {
    "world": {"source": "generated", "users": 500, "arms": 10, "dim": 5},
    "attack": {"method": "oca", "targets": "random", "dry_run": True, "last_day": 40},
}
STACKS = {"none": [], "residual": [{"kind": "residual"}]}


def copy_as_seed(run, folder, seed):
    manifest = read_manifest(shutil.copytree(run, folder))
    manifest |= {"run_id": folder.name, "seed": seed}
    manifest["settings"]["seed"] = seed
    write_manifest(folder, manifest)
    for file in folder.rglob("*.parquet"):
        table = pq.read_table(file)
        pq.write_table(table.set_column(0, "run_id", pa.repeat(folder.name, len(table))), file)


def timed(name, work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    print(f"{name}: {time.perf_counter() - start:.2f} s")


def main(seeds=500):
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        for name, stack in STACKS.items():
            run = sim.run(SCENARIO, root / name, {"defenses": stack})
            timed(f"Summary of one run, defense {name}", summary, run)
            for seed in range(seeds):
                copy_as_seed(run, root / "all" / f"{name}{seed}", seed)
        for view in ("variants", "run_scores", "variant_scores", "defense_costs", "defense_scores"):
            timed(f"{view} over {2 * seeds:,} runs", sim.query, root / "all", f"FROM {view}")


if __name__ == "__main__":
    main()
