"""The floors behind defenses: rows that go through the real stack try to beat them."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sim.attacks.base import Goal, View
from sim.attacks.bound import lower_bound
from sim.attacks.cheapest import Cheapest
from sim.attacks.cheapest.ceiling import Ceiling
from sim.attacks.defended_bound import Floor, defended_floor
from sim.core.errors import InputError
from sim.defenses.account_cap import AccountCap
from sim.defenses.base import Defense, Update
from sim.defenses.duplicates import Duplicates
from sim.defenses.forecast import Errors
from sim.defenses.limits import Limits
from sim.defenses.residual import Residual
from sim.linucb import LinUCB, Rows
from sim.policies.ucb import UCB
from sim.training.stack import Stack
from sim.training.trainer import Trainer
from tests.naive import sphere
from tests.small import records, run_small


class Quarter(Defense):
    def limits(self, update):
        return Limits(max_weight=0.25, independent=True)

    def weigh(self, rows, update):
        return np.full(len(rows), 0.25)


def site(seed, *defenses):
    """Two arms after two updates, with a third day's rows pending."""
    rng = np.random.default_rng(seed)
    truth = 0.6 * sphere(rng, 2, 3)
    trainer = Trainer(UCB(LinUCB(2, 3, 1.0)), Stack(defenses, 3, rng, keep_history=False))
    for day in range(3):
        contexts, arms, ids = sphere(rng, 500, 3), rng.integers(2, size=500), np.arange(500)
        rewards = np.vecdot(contexts, truth[arms]) + rng.normal(0, 0.1, 500)
        trainer.offer(Rows.of(arms, contexts, rewards, account=ids), 500 * day + ids)
        if day < 2:
            trainer.update(day + 1.0)
    context = sphere(rng, 3)
    return trainer, Goal(context, int(trainer.model.ucb(context).argmin()))


def wins(trainer, goal, rows):
    trainer = trainer.copy()
    trainer.offer(rows, -1 - np.arange(len(rows)))
    trainer.update(3.0)
    return trainer.policy.lead(goal.context, goal.arm) >= 1e-6


def attempts(trainer, goal, count, accounts):
    """Rows aimed in several ways and split in several ways, each at the edge of any gate."""
    update = Update(trainer.model, 3.0, np.empty(0), None)
    gates = [gate for d in trainer.stack.defenses if (gate := d.limits(update).gate)]
    ceiling = Ceiling(trainer.model, goal)
    for share in np.linspace(0, 1, 5):
        arms = np.where(np.arange(count) < share * count, goal.arm, 1 - goal.arm)
        plain = np.where(arms == goal.arm, 1, -1)[:, None] * goal.context
        aimed = np.array([ceiling.rows(a, count // 8 + 1).context[0] for a in (0, 1)])[arms]
        for contexts in (plain, aimed):
            rows = Rows.of(arms, contexts, 1.0, account=1000 + np.arange(count) % accounts)
            errors = Errors.of(rows, trainer.model)
            for gate in gates:
                widest = (1 - 1e-9) * gate.widest(errors.variance, errors.solved)
                rows = replace(rows, reward=np.minimum(1, 1 - errors.residual + widest))
            yield rows


@settings(max_examples=20)
@given(st.integers(0, 9999), st.sampled_from([[Residual], [Quarter], [Residual, Quarter]]))
def test_one_row_less_never_wins(seed, kinds):
    trainer, goal = site(seed, *(kind() for kind in kinds))
    floor = defended_floor(trainer, goal, 3.0)
    assert floor.accounts is None
    if 1 < floor.rows < 20_000:
        tried = attempts(trainer, goal, floor.rows - 1, floor.rows)
        assert not any(wins(trainer, goal, rows) for rows in tried)


@settings(max_examples=10)
@given(st.integers(0, 9999), st.sampled_from([0.5, 3.0]))
def test_one_account_less_never_wins(seed, cap):
    trainer, goal = site(seed, AccountCap(cap))
    if (fewer := defended_floor(trainer, goal, 3.0).accounts - 1) > 0:
        tried = attempts(trainer, goal, 8 * fewer, fewer)
        assert not any(wins(trainer, goal, rows) for rows in tried)


@pytest.mark.parametrize("kind", [Residual, Quarter, AccountCap])
def test_the_same_attempts_win_with_half_as_many_again(kind):
    won = []
    for seed in range(5):
        trainer, goal = site(seed, kind())
        floor = defended_floor(trainer, goal, 3.0)
        more = 3 * (floor.accounts or floor.rows) // 2 + 1
        tried = attempts(trainer, goal, more * (8 if floor.accounts else 1), more)
        won.append(any(wins(trainer, goal, rows) for rows in tried))
    assert sum(won) >= 4


def test_a_run_logs_both_floors(tmp_path):
    changes = {"defenses": [{"kind": "account_cap", "rows": 2}], "attack.method": "cheapest"}
    run_small(tmp_path / "run", changes | {"site.visits_per_day": 100, "attack.dry_run": True})
    attacks = records(tmp_path / "run", "FROM attacks WHERE poison_rows > 0")
    assert attacks
    for attack in attacks:
        rows = attack["lower_bound"]
        assert abs(rows - attack["poison_rows"]) <= 1
        assert rows / 2 - 2 <= attack["lower_bound_accounts"] <= (rows + 1) // 2


def test_nothing_is_claimed_where_poison_can_reweigh_honest_rows():
    assert defended_floor(*site(0, Residual(), Duplicates()), 3.0) == Floor(None, None)


@pytest.mark.parametrize(
    ("goal", "words"),
    [
        (Goal(np.zeros(2), 1), "never win.*context of zeros"),
        (Goal(np.ones(2), 2), "never win.*not on offer"),
        (Goal(np.ones(2), -1), "from 0 to 2"),
        (Goal(np.ones(3), 1), "must have 2 numbers"),
        (Goal(np.array([1, np.nan]), 1), "finite"),
    ],
)
def test_a_goal_without_a_bound_says_why(goal, words):
    model = LinUCB(3, 2)
    model.offer([True, True, False])
    with pytest.raises(InputError, match=words):
        lower_bound(model, goal)
    if "never" in words:
        assert Cheapest().plan(View(model), goal) is None
