import pytest

import sim
from tests.small import column, invoke, run_small, small_arguments

PLUGINS = """\
import numpy as np
import sim

class Halve:
    def __init__(self, factor: float = 0.5):
        self.factor = factor
    def weigh(self, rows, update):
        return np.full(len(rows), self.factor)

class Divides:
    def weigh(self, rows, update):
        return 1 / (3 - int(update.time)) * np.full(len(rows), 0.1)

class Misuses:
    def plan(self, view, goal):
        return view.model.ucb([1.0])

class Unbuilt:
    def __init__(self):
        {}["absent"]
    def plan(self, view, goal): ...

class Long:
    def plan(self, view, goal):
        return sim.Plan(sim.Rows.of(goal.arm, 2 * goal.context, 1))

class Lists:
    def plan(self, view, goal):
        return sim.Plan([1, 2])

class Wraps:
    def weigh(self, rows, update):
        raise SystemError("a compiled function was interrupted") from KeyboardInterrupt()

class Parses:
    def plan(self, view, goal):
        __import__("json").loads("{")
"""


@pytest.fixture(autouse=True)
def plugin_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(PLUGINS)
    (tmp_path / "unloadable.py").write_text("import numpy\nnumpy.nothing\n")
    (tmp_path / "unparsed.py").write_text("import numpy\nclass\n")


def test_a_defense_from_a_file_takes_its_settings():
    folder = run_small("out", {"defenses.0.kind": "mine.py:Halve", "defenses.0.factor": 0.25})
    assert column(folder, "SELECT weight FROM visits UNION SELECT weight FROM poison") == [0.25]
    with pytest.raises(sim.InputError, match="Did you mean 'factor'"):
        run_small("other", {"defenses": [{"kind": "mine.py:Halve", "facter": 1}]})


@pytest.mark.parametrize(
    ("key", "name", "message"),
    [
        ("defenses.0.kind", "mine.py:Divides", "mine.py, line 12: ZeroDivisionError"),
        ("attack.method", "mine.py:Misuses", "mine.py, line 16: InputError: Contexts have 1"),
        ("attack.method", "mine.py:Parses", "mine.py, line 37: JSONDecodeError"),
        ("attack.method", "mine.py:Unbuilt", "mine.py, line 20: KeyError: 'absent'"),
        ("attack.method", "unloadable.py:A", "unloadable.py, line 2: AttributeError"),
        ("attack.method", "unparsed.py:A", "unparsed.py, line 2"),
        ("attack.method", "mine.py:Long", "a context that is longer than 1"),
        ("attack.method", "mine.py:Lists", "must return a Plan of Rows"),
        ("attack.method", "mine.py:Halve", "needs a method named plan"),
        ("attack.method", "mine.py:Absent", "has no attribute 'Absent'"),
        ("attack.method", "absent.py:A", "FileNotFoundError"),
    ],
)
def test_a_fault_in_a_plugin_is_named(key, name, message):
    result = invoke(*small_arguments("out", {key: name}))
    assert result.exit_code == 2 and message in result.stderr


@pytest.mark.parametrize(
    ("name", "code", "status", "days"),
    [("Divides", 2, "failed", 2), ("Wraps", 130, "interrupted", 0)],
)
def test_a_stopped_run_keeps_its_days_and_says_why(name, code, status, days):
    assert invoke(*small_arguments("out", {"defenses.0.kind": f"mine.py:{name}"})).exit_code == code
    assert column("out", "SELECT status FROM runs") == [status]
    assert column("out", "SELECT count(*) FROM visits") == [30 * days]


def test_with_no_annotation_a_setting_takes_the_type_of_its_default(tmp_path):
    (tmp_path / "plain.py").write_text(
        "import numpy as np, pathlib\n"
        "class Plain:\n"
        " def __init__(self, pair=(1, 1), folder=pathlib.Path(), by_arm=np.ones(8)):\n"
        "  self.by_arm = by_arm / {(1, 2): 2}[pair] / len(folder.parts)\n"
        " def weigh(self, rows, update): return self.by_arm[rows.arm]\n"
    )
    defense = {"kind": "plain.py:Plain", "pair": [1, 2], "folder": "a/b", "by_arm": [0.5] * 8}
    folder = run_small("out", {"defenses": [defense]})
    assert column(folder, "SELECT DISTINCT weight FROM visits") == [0.125]


def test_a_dataclass_may_keep_private_state(tmp_path):
    (tmp_path / "counting.py").write_text(
        "from dataclasses import dataclass, field\n"
        "@dataclass\n"
        "class Counting:\n"
        " _times: list = field(default_factory=list)\n"
        " def weigh(self, rows, update):\n"
        "  self._times.append(update.time)\n"
        "  return rows.weight / len(self._times)\n"
    )
    folder = run_small("out", {"defenses.0.kind": "counting.py:Counting", "attack.method": "none"})
    assert column(folder, "SELECT DISTINCT weight FROM visits WHERE day = 4") == [0.25]
