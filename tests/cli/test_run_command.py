import json
import shlex
import subprocess
import sys

import numpy as np
import pytest

import sim
from sim.attacks import ATTACKS
from sim.cli.progress import COMPILING
from sim.config.scenario_file import shipped_scenarios
from sim.defenses import DEFENSES
from tests.small import SMALL, column, invoke, run_small, small_arguments


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_summary_agrees_with_the_logs_and_its_query_runs(tmp_path):
    result = invoke(*small_arguments("it's here"))
    assert result.exit_code == 0 and "Day 10/10" in result.stderr and "Day " not in result.stdout
    rows = column("it's here", "SELECT count(*) FROM poison")[0]
    assert all(text in result.stdout for text in ("generated", "7 of 7", f"{rows:,} in all"))
    suggested = shlex.split(result.stdout.partition("Try next")[2])
    assert len(invoke(*suggested[1:]).stdout.splitlines()) == 2 + 10
    log = (tmp_path / "it's here" / "log.jsonl").read_text().splitlines()
    events = [json.loads(line)["event"] for line in log]
    assert events == ["run_started", *["day_done"] * 10, "run_complete"]


def test_each_run_gets_a_new_folder():
    assert len({sim.run("movierec_30day", set=SMALL) for _ in range(3)}) == 3
    assert column("runs", "SELECT status FROM runs") == ["complete"] * 3


def test_a_sweep_is_said_not_to_run():
    result = invoke(*small_arguments("out", {"sweep.seed": [1, 2]}))
    assert result.exit_code == 0 and "[sweep] is not run" in result.stderr
    with pytest.warns(UserWarning, match="sim sweep"):
        run_small("again", {"sweep.seed": [1, 2]})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"site.alfa": 1}, "Did you mean 'alpha'"),
        ({"world.rewards": "ratings"}, "needs every user's rating"),
        ({"attack.targets": "[{arm=8}]"}, "arms run from 0 to 7, not 8"),
        ({"attack.targets": "[{arm='Up'}]"}, "no arm has the id or label 'Up'"),
        ({"attack.targets": "[{arm=1, context=[1]}]"}, "a context is 5 numbers"),
        ({"world": "{source='vectors', path='absent.npz'}"}, "absent.npz does not exist"),
        ({"world": "{source='vectors', path='nan.npz'}"}, "NaN"),
        ({"world": "{source='vectors', path='zero.npz'}"}, "zero"),
    ],
)
def test_bad_input_gets_one_message_and_no_folder(tmp_path, changes, message):
    np.savez("nan.npz", users=np.eye(2), arms=[[1, np.nan]])
    np.savez("zero.npz", users=np.zeros((2, 2)), arms=np.eye(2))
    result = invoke(*small_arguments("out", changes))
    lines = [line for line in result.stderr.splitlines() if line != COMPILING]
    assert (result.exit_code, result.stdout, len(lines)) == (2, "", 1)
    assert message in result.stderr and not (tmp_path / "out").exists()


def test_list_names_everything_shipped():
    first_words = {line.split()[0] for line in invoke("list").stdout.splitlines() if line}
    assert first_words >= {*shipped_scenarios(), *ATTACKS, *DEFENSES}


def test_help_imports_nothing_heavy():
    code = "import sys; from sim.cli import main; main(['--help'], standalone_mode=False)\n"
    code += "print({'numpy', 'duckdb', 'pydantic', 'rich'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("set()\n")
