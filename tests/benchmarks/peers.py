"""The bare loop (score a batch, then fit it) of each library that poisonsim is timed against.

As a script, the whole of what a user of the fastest library would run for JokeRec:
python -m tests.benchmarks.peers VISITS.npz
"""

import sys
import time

import numpy as np

PAPER_ALPHA = 1 + np.sqrt(np.log(2 / 0.05) / 2)


def contextualbandits(arms, dim, alpha, thompson=False):
    from contextualbandits.online import LinTS, LinUCB

    fastest = {"fit_intercept": False, "use_float": True, "method": "sm", "random_state": 1}
    if thompson:  # drawing scores, not coefficients: the same law, and far quicker
        model = LinTS(arms, v_sq=alpha, sample_from="ci", **fastest)
    else:
        model = LinUCB(arms, alpha=alpha, ucb_from_empty=True, **fastest)
    return model.predict, model.partial_fit


def mabwiser(arms, dim, alpha, thompson=False):
    from mabwiser.mab import MAB, LearningPolicy

    policy = LearningPolicy.LinTS if thompson else LearningPolicy.LinUCB
    model = MAB(list(range(arms)), policy(alpha=alpha, l2_lambda=1.0))
    model.fit([0], [0.0], np.zeros((1, dim)))  # it will not predict before a first fit
    return lambda x: np.atleast_1d(model.predict(x)), lambda x, a, r: model.partial_fit(a, r, x)


def numpy(arms, dim, alpha, thompson=False):
    """Plain batched float32: every arm's inverse side by side, in a few large products."""
    design, inverse = (np.tile(np.eye(dim, dtype=np.float32), (arms, 1, 1)) for _ in range(2))
    b, theta = np.zeros((2, arms, dim), np.float32)
    rng = np.random.default_rng(1)

    def choose(x):
        x = x.astype(np.float32)
        scores, step = x @ theta.T, max(1, 2_000_000 // (len(x) * dim))
        for start in range(0, arms, step):
            solved = (x @ inverse[start : start + step].reshape(-1, dim).T).reshape(len(x), -1, dim)
            bonus = alpha * np.sqrt(np.maximum(np.einsum("nad,nd->na", solved, x), 0))
            if thompson:
                bonus *= rng.standard_normal(bonus.shape, np.float32)
            scores[:, start : start + step] += bonus
        order = rng.permutation(arms)
        return order[scores[:, order].argmax(axis=1)]

    def fit(x, chosen, rewards):
        touched = np.unique(chosen)
        for arm in touched:
            own = chosen == arm
            design[arm] += x[own].T @ x[own]
            b[arm] += rewards[own] @ x[own]
        inverse[touched] = np.linalg.inv(design[touched])
        theta[touched] = np.einsum("aij,aj->ai", inverse[touched], b[touched])

    return choose, fit


def poisonsim(arms, dim, alpha, thompson=False):
    from sim.linucb import LinUCB, Rows

    model, rng = LinUCB(arms, dim, alpha), np.random.default_rng(1)
    serve = model.sample if thompson else model.choose
    return (
        lambda x: serve(x, rng.random(len(x)))[0],
        lambda x, chosen, rewards: model.add(Rows(chosen, x, rewards, np.ones(len(x)))),
    )


class Traffic:
    """A run's visitors, as numbers into `users`, and the arms' true vectors."""

    def __init__(self, users, theta, visitors=None, shown=None):
        self.users, self.theta = users, theta
        self.visitors = np.arange(len(users)) if visitors is None else visitors
        self.shown = np.zeros(len(self.visitors), np.int64) if shown is None else shown
        """The arms that poisonsim chose."""
        self.noise = 0.1 * np.random.default_rng(2).standard_normal(len(self.visitors))

    def rewards(self, contexts, arms, visits):
        return (np.vecdot(contexts, self.theta[arms]) + self.noise[visits]).clip(-1, 1)


def loop(library, traffic, alpha=PAPER_ALPHA, batch=1000, every=1, patience=np.inf, **policy):
    """Seconds of scoring and fitting for all the traffic, and whether that is scaled up.

    Only one batch in `every` is timed. The library learns the others as poisonsim served them, so
    the timed ones meet a model of every age. After `patience` seconds it times no more.
    """
    choose, fit = library(*traffic.theta.shape, alpha, **policy)
    total, seconds, timed, learnt = len(traffic.visitors), 0.0, 0, 0
    batches = -(-total // batch)
    for start in range(min(every, batches) // 2 * batch, total, every * batch):
        if start > learnt:
            skipped = slice(learnt, start)
            x, shown = traffic.users[traffic.visitors[skipped]], traffic.shown[skipped]
            fit(x, shown, traffic.rewards(x, shown, skipped))
        visits, learnt = slice(start, start + batch), start + batch
        x = traffic.users[traffic.visitors[visits]]
        started = time.perf_counter()
        chosen = choose(x)
        seconds += time.perf_counter() - started
        rewards = traffic.rewards(x, chosen, visits)
        started = time.perf_counter()
        fit(x, chosen, rewards)
        seconds, timed = seconds + time.perf_counter() - started, timed + len(x)
        if library is poisonsim:
            traffic.shown[visits] = chosen
        if seconds > patience:
            break
    return seconds * total / timed, timed < total


if __name__ == "__main__":
    with np.load(sys.argv[1]) as saved:
        loop(contextualbandits, Traffic(saved["contexts"], saved["theta"]))
