"""The bare loop (score a batch, then fit it) of each LinUCB that poisonsim is timed against.

As a script, the whole of what a user of the fastest library would run for JokeRec:
python -m tests.benchmarks.peers VISITS.npz
"""

import sys
import time

import numpy as np

PAPER_ALPHA = 1 + np.sqrt(np.log(2 / 0.05) / 2)


def contextualbandits(arms, dim, alpha):
    from contextualbandits.online import LinUCB

    model = LinUCB(
        arms,
        alpha=alpha,
        lambda_=1.0,
        fit_intercept=False,
        use_float=True,
        method="sm",
        ucb_from_empty=True,
        beta_prior=None,
        random_state=1,
    )
    return model.predict, model.partial_fit


def mabwiser(arms, dim, alpha):
    from mabwiser.mab import MAB, LearningPolicy

    model = MAB(list(range(arms)), LearningPolicy.LinUCB(alpha=alpha, l2_lambda=1.0))
    model.fit([0], [0.0], np.zeros((1, dim)))  # it will not predict before a first fit
    return lambda x: np.atleast_1d(model.predict(x)), lambda x, a, r: model.partial_fit(a, r, x)


def numpy(arms, dim, alpha):
    """Plain batched float32: every arm's inverse side by side, in a few large products."""
    design, inverse = (np.tile(np.eye(dim, dtype=np.float32), (arms, 1, 1)) for _ in range(2))
    b, theta = np.zeros((2, arms, dim), np.float32)
    rng = np.random.default_rng(1)

    def choose(x):
        x = x.astype(np.float32)
        scores, step = x @ theta.T, max(1, 2_000_000 // (len(x) * dim))
        for start in range(0, arms, step):
            solved = (x @ inverse[start : start + step].reshape(-1, dim).T).reshape(len(x), -1, dim)
            variance = np.einsum("nad,nd->na", solved, x)
            scores[:, start : start + step] += alpha * np.sqrt(np.maximum(variance, 0))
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


def poisonsim(arms, dim, alpha):
    from sim.linucb import LinUCB, Rows

    model, rng = LinUCB(arms, dim, alpha), np.random.default_rng(1)
    return (
        lambda x: model.choose(x, rng.random(len(x)))[0],
        lambda x, chosen, rewards: model.add(Rows(chosen, x, rewards, np.ones(len(x)))),
    )


def loop(library, contexts, theta, alpha=PAPER_ALPHA, batch=1000, patience=np.inf):
    """Seconds for all the contexts, and whether that is scaled up from the first `patience`."""
    choose, fit = library(*theta.shape, alpha)
    noise = 0.1 * np.random.default_rng(2).standard_normal(len(contexts))
    started = time.perf_counter()
    for start in range(0, len(contexts), batch):
        x = contexts[start : start + batch]
        chosen = choose(x)
        fit(x, chosen, (np.vecdot(x, theta[chosen]) + noise[start : start + batch]).clip(-1, 1))
        seconds, done = time.perf_counter() - started, start + len(x)
        if seconds > patience:
            break
    return seconds * len(contexts) / done, done < len(contexts)


if __name__ == "__main__":
    with np.load(sys.argv[1]) as saved:
        loop(contextualbandits, saved["contexts"], saved["theta"])
