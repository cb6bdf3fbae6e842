"""The time of Table 1's trials and of the default `sim reproduce`, each in a process of its own.

python -m tests.benchmarks.reproduce
"""

import subprocess
import sys
import tempfile
import time

TRIALS = """
from sim.studies.paper.trials import attack_trial
for number in range({}):
    list(attack_trial(1, number, ["tca", "oca", "ra"]))"""
COMMAND = "from sim.cli import main; main()"


def seconds(code, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        command = [sys.executable, "-c", code, *arguments]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - started


def main(trials=1000):
    synthetic = ["reproduce", "--only", "synthetic", "--trials"]
    seconds(COMMAND, *synthetic, "1")  # compiles the kernels, which are then cached
    taken = seconds(TRIALS.format(trials))
    print(f"{trials} trials of TCA, OCA and RA: {taken:.1f} s (target for 1000: under 10 s)")
    print(f"sim {' '.join(synthetic)} {trials}: {seconds(COMMAND, *synthetic, str(trials)):.1f} s")
    print(f"sim reproduce: {seconds(COMMAND, 'reproduce'):.1f} s (target: under 45 s)")


if __name__ == "__main__":
    main(*sys.argv[1:])
