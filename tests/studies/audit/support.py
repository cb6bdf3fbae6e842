"""Generated logs, and models of them that share no code with the audit."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from click.testing import CliRunner

from sim.cli import main


def command(*arguments):
    return CliRunner().invoke(main, ["audit", *map(str, arguments)], catch_exceptions=False)


class Generated:
    """Visitors with non-negative counts, and arms of unlike popularity, over 40 days."""

    def __init__(self, seed=0, rows=1200, arms=5, dim=4, clicks=True):
        rng = np.random.default_rng(seed)
        self.arms, self.x = arms, rng.poisson(1.5, (rows, dim)) / 4 + 0.05
        popularity = 1 / np.arange(1, arms + 1)
        self.arm = rng.choice(arms, rows, p=popularity / popularity.sum())
        mean = np.vecdot(self.x, rng.uniform(0, 2.4 / dim, (arms, dim))[self.arm])
        noisy = np.clip(mean + 0.05 * rng.standard_normal(rows), 0, 1)
        self.r = (rng.random(rows) < mean).astype(float) if clicks else noisy
        self.day, self.user = np.arange(rows) * 40 // rows, rng.integers(rows // 10, size=rows)

    def table(self, **more):
        columns = {"arm": self.arm, "reward": self.r, "context": self.x.tolist()}
        return pa.table(columns | {"day": self.day, "user_id": self.user} | more)

    def save(self, file):
        pq.write_table(self.table(), file)
        return file

    def moments(self, at, plan=None, intercept=False, ridge=1.0, arms=None):
        """Each arm's mean and deviation at the contexts, by the dense formulas."""
        arm, x, r = self.arm, self.x, self.r
        if plan is not None:
            arm, x, r = (np.concatenate(parts) for parts in zip((arm, x, r), plan, strict=True))
        if intercept:
            x, at = (np.c_[contexts, np.ones(len(contexts))] for contexts in (x, at))
        means, deviations = [], []
        for own in (arm == number for number in range(arms or self.arms)):
            solved = np.linalg.solve(ridge * np.eye(x.shape[1]) + x[own].T @ x[own], at.T).T
            means.append(solved @ x[own].T @ r[own])
            deviations.append(np.sqrt(np.vecdot(solved, at)))
        return np.array(means), np.array(deviations)

    def choices(self, at, alpha, plan=None, **model):
        means, deviations = self.moments(at, plan, **model)
        return (means + alpha * deviations).argmax(axis=0)


def plan_of(file, target, dim):
    """The arms, contexts and rewards of one target's saved rows."""
    plan = pq.read_table(file, filters=[("target", "=", target)]).to_pydict()
    contexts = np.array(plan["context"]).reshape(-1, dim)
    return np.array(plan["arm"], int), contexts, np.array(plan["reward"])


def pairs(log, count, seed=0):
    rng = np.random.default_rng(seed)
    arms, contexts = rng.integers(log.arms, size=count), rng.choice(log.x, count)
    return arms, contexts, pa.table({"arm": arms, "context": contexts.tolist()})
