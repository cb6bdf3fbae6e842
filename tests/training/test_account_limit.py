import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sim.core.rows import Rows
from sim.training.account_limit import AccountLimit

CONTEXTS = np.eye(5)


@given(st.integers(1, 6), st.lists(st.lists(st.integers(0, 4), min_size=1), max_size=4))
def test_rows_get_accounts_exactly_while_there_are_no_more_contexts_than_accounts(limit, plans):
    accounts, seen, context_of = AccountLimit(limit, first=100), set(), {}
    for number, plan in enumerate(plans, start=1):
        seen |= set(plan)
        rows = accounts.assign(Rows.of(0, CONTEXTS[plan], 1), open_all=number == len(plans))
        assert (rows is not None) == (len(seen) <= limit)
        if rows is None:
            return
        for account, context in zip(rows.account.tolist(), plan, strict=True):
            assert context_of.setdefault(account, context) == context
        assert len(context_of) <= limit


def test_a_named_account_cannot_change_its_context():
    accounts = AccountLimit(5, first=0)
    assert accounts.assign(Rows.of(0, CONTEXTS[:2], 1, account=[0, 1]), False)
    assert accounts.assign(Rows.of(0, CONTEXTS[2], 1, account=0), False) is None


def test_spare_accounts_share_the_last_rows():
    rows = AccountLimit(4, first=0).assign(Rows.of(0, CONTEXTS[[0] * 8], 1), open_all=True)
    assert np.bincount(rows.account).tolist() == [2, 2, 2, 2]
