import sys

import numpy as np
import pytest

from tests.naive import sphere
from tests.small import column, invoke, run_small

ODD = "it's [a] {b}, ü 字 %41 #x day=3" + ("" if sys.platform == "win32" else ' "q" *?')
SCENARIO = """
days = 4
world = {source = "vectors", path = "own.npz"}
site = {visits_per_day = 30}
attack = {method = "oca", first_day = 3, targets = "random"}
sweep = {seed = [1, 2]}
"""


def succeed(*arguments):
    result = invoke(*arguments)
    assert result.exit_code == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("name", [ODD, ODD + " back\\slash"], ids=["odd", "backslash"])
def test_every_command_works_in_an_odd_folder(tmp_path, name):
    (home := tmp_path / name).mkdir(parents=True)
    rng, scenario = np.random.default_rng(0), home / "s.toml"
    np.savez(home / "own.npz", users=sphere(rng, 20, 3), arms=sphere(rng, 4, 3))
    scenario.write_text(SCENARIO)
    succeed("data", "prepare", scenario)
    assert "2 of 2" in succeed("run", scenario, "--out", home / "run")
    succeed("sweep", scenario, "--out", home / "sweep", "--workers=1")
    succeed("reproduce", "--only=synthetic", "--trials=2", "--out", home / "paper")
    assert column(home, "SELECT count(*) FROM visits WHERE day = 3") == [3 * 30]
    log = "SELECT arm, context, reward FROM visits JOIN users USING (user_id)"
    for file in (home / "log.parquet", home / "log.csv"):
        succeed("query", home / "run", log, "--output", file)
    for source in (home / "run", home / "log.parquet", home / "log.csv"):
        succeed("audit", source, "--users=1", "--arms=2")
    succeed("report", home / "run", "--output", home / "report.html")
    assert (home / "report.html").stat().st_size


@pytest.mark.skipif(sys.platform == "win32", reason="no * in names")
def test_a_name_is_not_a_pattern(tmp_path):
    for days, name in enumerate(["a*", "ab", "a?", "a[b]"], start=4):
        run_small(tmp_path / name, {"days": days})
    for days, name in enumerate(["a*", "ab", "a?", "a[b]"], start=4):
        assert column(tmp_path / name, "SELECT count(*) FROM daily") == [days]
