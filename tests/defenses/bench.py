"""A small generated site, updated by hand."""

import numpy as np

from sim.config.plugins import load_plugin
from sim.defenses import DEFENSES
from sim.defenses.base import Defense
from sim.linucb import LinUCB, Rows
from sim.policies.ucb import UCB
from sim.training.stack import Stack
from sim.training.trainer import Trainer
from tests.naive import sphere

ARMS, DIM = 4, 8


def trainer_for(entries, arms, dim):
    chosen = [load_plugin(*entry, DEFENSES, "kind", [Defense], []).build() for entry in entries]
    stack = Stack(chosen, dim, np.random.default_rng(1), keep_history=True)
    return Trainer(UCB(LinUCB(arms, dim)), stack)


class Bench:
    def __init__(self, kind=None, age=21, clicks=False, **settings):
        self.rng, self.clicks, self.day, self.count = np.random.default_rng(0), clicks, 0, 0
        self.theta = self.contexts(ARMS)
        self.trainer = trainer_for([(kind, settings)] if kind else [], ARMS, DIM)
        self.defense = self.trainer.stack.defenses[0] if kind else None
        self.model, self.target = self.trainer.model, self.contexts(1)[0]
        for _ in range(age):
            self.update()

    def contexts(self, count):
        vectors = self.rng.standard_normal((count, DIM)) + 2 * np.eye(DIM)[0]
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def update(self, poison=None, visits=500):
        """One day. Gives the weights of its honest rows and of the poison."""
        x = self.contexts(visits)
        arms = self.model.choose(x, self.rng.random(visits))[0]
        mean = np.vecdot(x, self.theta[arms])
        noisy = (mean + 0.1 * self.rng.standard_normal(visits)).clip(-1, 1)
        clicked = np.where(self.rng.uniform(-1, 1, visits) < mean, 1, -1)
        rows = Rows.of(arms, x, clicked if self.clicks else noisy)
        rows = rows if poison is None else Rows.join([rows, poison])
        ids, self.count = self.count + np.arange(len(rows)), self.count + len(rows)
        self.trainer.offer(rows, ids)
        self.day += 1
        self.trainer.update(self.day)
        weights = self.weights(ids)
        return weights[:visits], weights[visits:]

    def weights(self, ids):
        ledger = self.trainer.stack.ledger
        known = dict(zip(ledger.ids.tolist(), ledger.rows.weight, strict=True))
        return np.array([known.get(one, 0.0) for one in ids])

    def copies(self, count, push, arm=0, scatter=0.0):
        x = self.target + scatter * sphere(self.rng, count, DIM)
        x /= np.linalg.norm(x, axis=1, keepdims=True)
        return Rows.of(arm, x, x @ self.model.theta[arm] + push)

    def shift(self, poison):
        before = self.model.theta[0] @ self.target
        self.update(poison)
        return abs(self.model.theta[0] @ self.target - before)
