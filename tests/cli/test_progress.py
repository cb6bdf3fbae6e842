from types import SimpleNamespace

import numba

from sim.cli import progress as module
from sim.cli.progress import COMPILING, progress


def test_compiling_is_announced_once_and_left_out_of_the_estimate(monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: now[0]))
    with progress("Day", 12) as advance:
        for day in range(1, 7):
            now[0] += 1
            if day in (1, 4):
                numba.njit(lambda: 0)()
                now[0] += 100
            advance(day)
    lines = ["Day 2/12, about 10 s left", "Day 4/12", "Day 6/12, about 6 s left"]
    assert capsys.readouterr().err.splitlines() == [COMPILING, *lines]
