import copy
import random

import numpy as np
import pytest
from scipy import stats

from sim.defenses.base import Defense
from sim.linucb import LinUCB, Rows
from sim.policies.ucb import UCB
from sim.training.accounts import FIRST_FAKE, FakeAccounts, scrambled
from sim.training.stack import Stack
from sim.training.trainer import Trainer
from tests.naive import Naive, sphere


class Halve(Defense):
    def weigh(self, rows, update):
        self.shown = rows
        return np.full(len(rows), 0.5)


class Lottery(Defense):
    def __init__(self, kept, draw):
        self.kept, self.draw = kept, draw

    def weigh(self, rows, update):
        return np.full(len(rows), self.draw(self.kept))


class CopiesItself(Lottery):
    def __deepcopy__(self, memo):
        return CopiesItself(copy.deepcopy(self.kept), self.draw)


def trainer_with(*defenses):
    return Trainer(UCB(LinUCB(3, 4)), Stack(defenses, 4, np.random.default_rng(0), False))


def test_weights_that_come_with_rows_are_kept():
    rng, trainer = np.random.default_rng(1), trainer_with(Halve())
    weights = rng.integers(4, size=40) * 0.75
    rows = Rows.of(rng.integers(3, size=40), sphere(rng, 40, 4), rng.random(40), weights)
    trainer.offer(rows, np.arange(40))
    trainer.update(1.0)
    naive = Naive(3, 4).add(rows.arm, rows.context, rows.reward, weights / 2)
    np.testing.assert_allclose(trainer.model.ucb(rows.context[0]), naive.ucb(rows.context[0])[0])
    assert sorted(trainer.stack.defenses[0].shown.weight) == sorted(weights[weights > 0])


def test_a_defense_sees_one_id_for_each_account():
    trainer, ids = trainer_with(Halve()), []
    for time in (1.0, 2.0):
        trainer.offer(Rows.of(0, np.eye(4), [0, 1, 2, 3], account=[7, 7, 8, -2]), np.arange(4))
        trainer.update(time)
        shown = trainer.stack.defenses[0].shown
        ids.append(shown.account[np.argsort(shown.reward)].tolist())
    assert ids[0] == ids[1] and ids[0][0] == ids[0][1] and len(set(ids[0])) == 3


def test_real_and_fake_ids_look_alike():
    real, fake = scrambled(np.arange(5000), 11), scrambled(FIRST_FAKE - np.arange(5000), 11)
    assert len({*real, *fake}) == 10_000
    for part in (lambda ids: ids / 2**63, lambda ids: ids % 1024):
        assert stats.ks_2samp(part(real), part(fake)).pvalue > 0.01


def test_a_named_account_keeps_its_number_and_an_unnamed_one_is_new():
    accounts = FakeAccounts()
    assert accounts.numbers(np.array([-1, 5, 5, -1])).tolist() == [0, 2, 2, 1]
    assert accounts.numbers(np.array([5, -1, 9])).tolist() == [2, 3, 4]


@pytest.mark.parametrize("kind", [Lottery, CopiesItself])
@pytest.mark.parametrize(
    ("kept", "draw"),
    [
        (np.random.default_rng(3), lambda kept: kept.random()),
        ({"deep": [np.random.RandomState(3)]}, lambda kept: kept["deep"][0].rand()),
        ((random.Random(3),), lambda kept: kept[0].random()),
        (np.random.Philox(3), lambda kept: np.random.Generator(kept).random()),
        (np.random.SeedSequence(3), lambda kept: np.random.default_rng(kept.spawn(1)[0]).random()),
        (np.random.default_rng(3), lambda kept: kept.spawn(1)[0].random()),
    ],
)
def test_only_a_fork_foresees_a_defenses_draws(kind, kept, draw):
    stack = trainer_with(kind(kept, draw)).stack
    copies = (stack.copy(np.random.default_rng(4)), stack.copy(), stack)
    attackers, forks, real = (draw(one.defenses[0].kept) for one in copies)
    assert attackers != real == forks
