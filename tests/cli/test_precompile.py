import subprocess
import sys

import numba
import psutil
import pytest

from sim.cli.precompile import compiling_ahead

SCRIPT = """
import sys, sim
from sim.cli.precompile import compile_later_kernels
from sim.attacks.cheapest.best_row import furthest
from sim.attacks.paper.rounds import _play
from sim.linucb.factor import add_rows

compile_later_kernels()
ahead = [kernel.signatures for kernel in (add_rows, _play, furthest)]
sim.run("movierec_30day", sys.argv[1], {"world.users": 50, "world.arms": 5, "world.dim": 4})
assert all(ahead) and ahead == [kernel.signatures for kernel in (add_rows, _play, furthest)]
"""


def test_what_is_compiled_ahead_is_what_a_run_calls(tmp_path):
    done = subprocess.run([sys.executable, "-c", SCRIPT, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("threads", [1, 2])
def test_a_second_process_lives_only_from_the_first_compilation_to_the_end(monkeypatch, threads):
    monkeypatch.setenv("POISONSIM_THREADS", str(threads))
    before = set(psutil.Process().children())

    def new_processes():
        return len(set(psutil.Process().children()) - before)

    with compiling_ahead():
        assert new_processes() == 0
        numba.njit(lambda: 0)()
        assert new_processes() == threads - 1
    assert new_processes() == 0
