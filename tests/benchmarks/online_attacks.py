"""How much each visit attack slows its run: python -m tests.benchmarks.online_attacks [REPEATS]"""

import statistics
import sys
import tempfile
import time

import sim

CASES = [
    ("cace", {}),
    ("cace", {"attack.bounded": False}),
    ("dilation", {}),
    ("action", {}),
    ("action", {"attack.box": "black"}),
]


def seconds(name, settings):
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        sim.run(name, folder, settings)
        return time.perf_counter() - started


def main(repeats=9):
    print(f"Median of {repeats} warm runs in one process. Target: at most 2.0 times the clean run.")
    for name, settings in CASES:
        clean = {"attack.method": "none"}
        pairs = [(seconds(name, clean), seconds(name, settings)) for _ in range(repeats + 1)][1:]
        without, attacked = map(statistics.median, zip(*pairs, strict=True))
        label = f"{name} {settings or ''}"
        print(f"{label:<34}{attacked:6.3f} s against {without:.3f} s: {attacked / without:.2f}x")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
