import pytest

import sim
from sim.attacks.adaptive import Adaptive
from sim.core.errors import InputError
from tests.attacks.adaptive.small_site import attacks, earned

PLUGINS = """
import numpy as np

class Gullible:
    '''Nearly frozen, until one update has many very low rewards.'''
    opened = False

    def weigh(self, rows, update):
        weight = 1.0 if self.opened or update.time < 5 else 0.004
        self.opened |= update.time > 5 and np.mean(rows.reward < -0.9) > 0.1
        return np.full(len(rows), weight)

class Distrustful:
    '''A new account's rows count for little.'''
    known = frozenset()

    def weigh(self, rows, update):
        factors = np.where(np.isin(rows.account, list(self.known)), 1.0, 0.03)
        self.known = self.known | set(rows.account.tolist())
        return factors

class Settled:
    '''Learns nothing after its first days.'''
    def weigh(self, rows, update):
        return np.full(len(rows), update.time < 5)
"""


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own.py").write_text(PLUGINS)
    return lambda name: [{"kind": f"{tmp_path / 'own.py'}:{name}"}]


def rows(found):
    return sum(one["poison_rows"] if one["success"] else 10_000 for one in found)


@pytest.mark.parametrize("name", ["Gullible", "Distrustful"])
def test_a_lead_feigns_a_change_or_ages_accounts(tmp_path, own, name):
    sudden, patient = (attacks(tmp_path / str(lead), own(name), lead_days=lead) for lead in (0, 4))
    assert len(earned(patient)) >= 2
    assert rows(patient) < rows(sudden) / 3


@pytest.mark.parametrize("kind", ["residual", "crowding"])
def test_a_lead_does_no_harm_where_waiting_is_as_good(tmp_path, kind):
    sudden, patient = (
        attacks(tmp_path / str(lead), [{"kind": kind}], lead_days=lead) for lead in (0, 8)
    )
    assert len(earned(patient)) >= 2
    assert rows(patient) <= 1.3 * rows(sudden) + 3


def test_launch_poison_beats_a_site_that_later_lets_nothing_in(tmp_path, own):
    assert not earned(attacks(tmp_path / "late", own("Settled")))
    found = attacks(tmp_path / "early", own("Settled"), lead_days=12, launch=True)
    assert len(earned(found)) >= 2
    first = "SELECT max(model_version) AS last FROM poison WHERE day = 13"
    assert sim.query(tmp_path / "early", first)["last"].to_pylist() == [0]


def test_launch_needs_a_lead():
    with pytest.raises(InputError, match="lead_days"):
        Adaptive(launch=True)
