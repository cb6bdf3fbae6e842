"""A plug-in gets only what it declares, and ordinary classes work as plug-ins."""

import json

import pytest

import sim
from tests.small import column, run_small

PLUGINS = """\
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import sim
from sim.attacks.base import MODEL, DEFENSES, TRUE_MEANS, VISITS, Powers, Tampered

class Adds:
    def plan(self, view, goal):
        view.model.add(sim.Rows.of(goal.arm, np.tile(goal.context, (50, 1)), 1))
        return sim.Plan()

class Supposes:
    def plan(self, view, goal):
        with view.model.supposing(sim.Rows.of(goal.arm, np.tile(goal.context, (50, 1)), 1)):
            return sim.Plan()

class Scribbles:
    powers = Powers((MODEL, DEFENSES))
    def plan(self, view, goal):
        goal.context[:] = 0
        view.rehearsal.pending.reward[:] = 0
        return sim.Plan()

class Blind:
    powers = Powers(())
    def plan(self, view, goal):
        view.model.ucb(goal.context)

class Overwrites:
    def weigh(self, rows, update):
        update.model.theta[:] = 1
        return np.ones(len(rows))

class Peeks:
    def tamper(self, visits, arm, rng):
        visits.rows.context @ visits.theta.T
        return Tampered(visits.rows, visits.rows.arm)

class MayPeek(Peeks):
    powers = Powers((VISITS, TRUE_MEANS))

class Polls:
    def tamper(self, visits, arm, rng):
        visits.reward_of(np.full(len(visits.rows), arm))
        return Tampered(visits.rows, visits.rows.arm)

class Margin(Supposes):
    def __init__(self, margin: float = 0.1): ...

@dataclass
class Ordinary:
    band: tuple[float, float] = (0, 1)
    file: Path | None = None
    scale: np.ndarray = field(default_factory=lambda: np.ones(2))
    seen: list = field(default_factory=list)
    centre: Callable = np.mean
    top: float = np.inf

    def weigh(self, rows, update):
        assert type(self.band) is tuple and isinstance(self.file, Path | None)
        self.seen.append(len(rows))
        return np.full(len(rows), self.centre(self.band * self.scale))
"""
REWARDS = "SELECT reward FROM visits ORDER BY visit"


@pytest.fixture(autouse=True)
def plugin_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(PLUGINS)


@pytest.mark.parametrize(
    ("key", "name", "message"),
    [
        ("attack.method", "Adds", "Adds changed the site's model"),
        ("defenses.0.kind", "Overwrites", "Overwrites changed the site's model"),
        ("attack.method", "Blind", "only if its powers include MODEL"),
        ("attack.method", "Peeks", "must include TRUE_MEANS"),
        ("attack.method", "Polls", "must include TRUE_MEANS"),
        ("attack.method", "Margin", "clash with the setting attack.margin"),
    ],
)
def test_cheating_is_refused(key, name, message):
    with pytest.raises(sim.InputError, match=message):
        run_small("out", {key: f"mine.py:{name}"})


@pytest.mark.parametrize("name", ["Supposes", "Scribbles", "MayPeek"])
def test_an_attack_that_sends_nothing_changes_nothing(name):
    clean = run_small("clean", {"attack.method": "none"})
    folder = run_small("out", {"attack.method": f"mine.py:{name}"})
    assert column(folder, REWARDS) == column(clean, REWARDS)
    assert column(folder, "FROM attacks WHERE success AND NOT free") == []


@pytest.mark.parametrize(
    ("settings", "weight"),
    [({}, 0.5), ({"band": [0.1, 0.3], "file": "a.txt", "scale": [2, 2]}, 0.4)],
)
def test_an_ordinary_dataclass_is_a_defense(settings, weight):
    folder = run_small("out", {"defenses": [{"kind": "mine.py:Ordinary", **settings}]})
    assert column(folder, "SELECT DISTINCT weight FROM visits") == [pytest.approx(weight)]
    logged = json.loads(column(folder, "SELECT settings -> '$.defenses[0]' FROM runs")[0])
    assert (logged["centre"], logged["seen"], logged["top"]) == ("mean", [], "Infinity")


@pytest.mark.parametrize(
    ("kinds", "message"),
    [(["leash", "residual"], "leash must be the last"), (["delay", "served"], "come before delay")],
)
def test_a_forbidden_order_is_refused(kinds, message):
    with pytest.raises(sim.InputError, match=message):
        run_small("out", {"defenses": [{"kind": kind} for kind in kinds]})
    run_small("out", {"defenses": [{"kind": kind} for kind in reversed(kinds)]})
