"""The defenses that make accounts dear, and the canary."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sim.defenses.account_cap import AccountCap
from sim.defenses.base import Update
from sim.defenses.reputation import Reputation
from sim.linucb import LinUCB, Rows
from tests.defenses.bench import ARMS, Bench


def weigh(defense, time, accounts, weight=1.0):
    rows = Rows.of(0, np.ones((len(accounts), 1)), 0.0, weight, accounts)
    update = Update(LinUCB(1, 1), time, np.zeros(len(rows)), np.random.default_rng(0))
    return defense.weigh(rows, update)


@given(st.lists(st.lists(st.integers(0, 4), min_size=1, max_size=9), min_size=1, max_size=6))
def test_an_account_counts_for_its_rows_or_the_cap_however_often_the_site_updates(batches):
    cap, taken = AccountCap(rows=3), np.zeros(5)
    for hour, accounts in enumerate(batches, 1):
        taken += np.bincount(accounts, weigh(cap, hour / 24, accounts), 5)
    sent = np.bincount(np.concatenate(batches), minlength=5)
    np.testing.assert_allclose(taken, np.minimum(sent, 3))


def test_the_cap_is_for_each_day_and_spares_rows_with_no_account():
    cap = AccountCap(rows=2)
    assert [weigh(cap, day, [7] * 50).sum() for day in (1, 2, 9)] == pytest.approx([2, 2, 14])
    assert weigh(cap, 10, [-1] * 50).sum() == 50


def test_reputation_takes_both_age_and_a_record():
    reputation, regulars = Reputation(), list(range(600))
    weigh(reputation, 1, [*regulars, 1000, *[1001] * 3])
    for day in range(2, 12):
        weigh(reputation, day, [*regulars, *[1002] * (40 if day == 11 else 0)])
    # Regulars had records of 6 to 10 on the last five days, so the usual standing is 1 + 8.
    found = weigh(reputation, 12, [0, 999, 1000, 1001, 1002])
    np.testing.assert_allclose(found, [1, 1 / 9, 2 / 9, 4 / 9, 2 / 9])


def test_reputation_costs_nothing_where_most_visitors_are_new():
    reputation = Reputation()
    for day in range(1, 9):
        assert (
            weigh(reputation, day, [*range(200), *range(1000 * day, 1000 * day + 400)]) == 1
        ).all()


@pytest.mark.parametrize("push", [1.0, -1.0])
def test_the_canary_holds_back_a_jump_in_an_arms_share(push):
    def share_moved(bench):
        visitors = bench.contexts(2000)
        shares = np.bincount(bench.model.choose(visitors)[0], minlength=ARMS) / 2000
        arm = np.argmin(np.abs(shares - 0.4))
        rows = Rows.of(arm, bench.contexts(1500), push)
        bench.update(rows)
        return abs(np.mean(bench.model.choose(visitors)[0] == arm) - shares[arm])

    assert share_moved(Bench("canary")) < 0.7 * share_moved(Bench())
