"""Compiling on two cores. numba compiles one function at a time in a process.

While a first run compiles the kernels that serve visitors, a second process runs this module. It
puts into the cache those that the run needs later, in the order in which it will need them.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from sim.attacks.bound import lower_bound
from sim.attacks.goal import Goal
from sim.attacks.paper.rounds import play_rounds
from sim.core import startup
from sim.core.compiling import watching_compiler
from sim.core.jit import thread_count
from sim.linucb import LinUCB, Rows


@contextmanager
def compiling_ahead() -> Iterator[None]:
    """Start the second process if anything in the block compiles, and stop it at the end."""
    with ExitStack() as stack:

        def start() -> None:
            # If it fails, the run compiles for itself, and shows any error that matters.
            silent = subprocess.DEVNULL
            command = [sys.executable, "-P", "-m", __name__]
            process = subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent)
            stack.enter_context(process)
            stack.callback(process.kill)

        if thread_count() > 1:
            stack.enter_context(watching_compiler(start))
        yield


def compile_later_kernels() -> None:
    model, context = LinUCB(arms=2, dim=4), np.full(4, 0.5)
    model.add(Rows.of([0, 1], [context, context], [1.0, 0.0]))
    goal = Goal(context, arm=1)
    play_rounds(model, goal, optimise=True)
    lower_bound(model, goal)
    model.copy().solve(context)


if __name__ == "__main__":
    startup.begin()
    compile_later_kernels()
