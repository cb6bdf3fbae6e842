"""What a defense states in `limits` is what its `weigh` does, and old rows cost linear time."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sim.defenses.base import Update
from sim.defenses.forecast import Errors
from sim.defenses.limits import Limits
from sim.defenses.residual import Residual
from sim.linucb import Rows
from tests.defenses.bench import ARMS, Bench

BENCHES = {}


@settings(max_examples=25)
@given(
    kind=st.sampled_from(["residual", "clip", "throttle", "recommended"]),
    count=st.sampled_from([1, 30, 2000]),
    seed=st.integers(0, 999),
)
def test_no_rows_get_past_the_stated_limits(kind, count, seed):
    bench = BENCHES.get(kind) or BENCHES.setdefault(kind, Bench(kind, age=25))
    rng, [defense] = np.random.default_rng(seed), bench.trainer.stack.copy().defenses
    x = bench.copies(count, 0, scatter=rng.random()).context * rng.random((count, 1))
    rows = Rows.of(rng.integers(ARMS, size=count), x, rng.uniform(-1, 1, count))
    update = Update(bench.model, 26, np.zeros(count), rng)
    limits, errors = defense.limits(update), Errors.of(rows, bench.model)
    factors = defense.weigh(rows, update)
    assert limits.gate or limits.clip or limits.max_weight < 1
    assert factors.max() <= limits.max_weight
    if bound := limits.gate or limits.clip:
        widest = limits.max_weight * bound.widest(errors.variance, errors.solved)
        assert (factors * np.abs(errors.residual) <= widest + 1e-12).all()


def test_a_subclass_keeps_its_parents_promises_only_with_its_parents_weigh():
    class Same(Residual):
        pass

    class Lenient(Residual):
        def weigh(self, rows, update):
            return np.ones(len(rows))

    assert Same().limits(None).independent
    assert Lenient().limits(None) == Limits()


@pytest.mark.parametrize("kind", ["huber", "trim", "discount"])
def test_ten_times_the_days_take_under_fifteen_times_the_rows_judged(kind):
    bench, judged = Bench(kind, age=0), []
    weigh = bench.defense.weigh
    bench.defense.weigh = lambda rows, update: judged.append(len(rows)) or weigh(rows, update)
    for day in range(300):
        x = bench.contexts(12)
        bench.trainer.offer(Rows.of(np.arange(12) % ARMS, x, x[:, 1]), 12 * day + np.arange(12))
        bench.trainer.update(day + 1)
    assert sum(judged) < 15 * sum(judged[:30])


@pytest.mark.parametrize("kind", ["huber", "trim"])
def test_loud_rows_are_caught_between_refits_too(kind):
    bench = Bench(kind, age=30)
    for _ in range(4):
        honest, poison = bench.update(bench.copies(3, -1))
        assert poison.max() < 0.25 < 0.85 < honest.mean()
