"""How long `sim bench` takes: for the baselines, and then for one defense with those cached.

python -m tests.benchmarks.bench [--quick]
"""

import sys
import tempfile
from pathlib import Path

from tests.benchmarks.sweep import seconds

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name, defense in [("baselines", "none"), ("recommended", "recommended")]:
            taken = seconds("bench", defense, "--out", Path(folder, name), *sys.argv[1:])
            print(f"{name}: {taken:.0f} s")
