"""Logs with and without poison, as a team would hold them.

A planted row gets a random time within its update period and an account id like any other. All
numbers are stored as float32, and the rows are in order of time.
"""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

import sim
from sim.attacks import ATTACKS
from sim.attacks.audience_goal import AudienceGoal
from sim.attacks.base import Goal, View
from sim.config.plugins import find_class
from sim.core.allowed import AllowedRows
from sim.inputs.log.read import read_interactions
from sim.inputs.settings import LogSettings
from sim.linucb import LinUCB, Rows
from sim.training.traffic import Traffic

VISITORS = 3000
MIDNIGHT = 1_700_006_400


@dataclass(frozen=True)
class Planted:
    rows: Rows
    days: np.ndarray
    fake: np.ndarray
    alpha: float
    allowed: AllowedRows
    has_accounts: bool = True
    target: int | None = None

    def table(self, accounts=True, times=True, hour=0):
        """`hour` is the time of day (UTC) at which the site is updated."""
        contexts = self.rows.context.astype(np.float32)
        columns = {
            "arm": self.rows.arm,
            "reward": self.rows.reward.astype(np.float32),
            "context": pa.FixedSizeListArray.from_arrays(contexts.ravel(), contexts.shape[1]),
        }
        if accounts and self.has_accounts:
            ids, codes = np.unique(self.rows.account, return_inverse=True)
            columns["user_id"] = np.random.default_rng(0).permutation(len(ids))[codes]
        if times:
            columns["timestamp"] = np.floor(MIDNIGHT + hour * 3600 + self.days * 86_400).astype(
                np.int64
            )
        return pa.table(columns)

    def with_rows(self, rows, days, target):
        fresh = self.rows.account.max() + 1 + np.arange(len(rows))
        rows = replace(rows, account=np.where(rows.account < 0, fresh, fresh[:1] + rows.account))
        days = np.concatenate([self.days, days])
        order = np.argsort(days, kind="stable")
        fake = np.concatenate([self.fake, np.ones(len(rows), bool)])[order]
        joined = Rows.join([self.rows, rows])[order]
        return replace(self, rows=joined, days=days[order], fake=fake, target=target)

    def model(self, until, weights=1.0):
        """The site's model at that time, with only the arms on offer that it showed lately."""
        model = LinUCB(self.rows.arm.max() + 1, self.rows.context.shape[1], self.alpha)
        model.add(replace(self.rows, weight=self.rows.weight * weights)[self.days <= until])
        lately = self.rows.arm[(self.days <= until) & (self.days > until - 5)]
        model.offer(np.bincount(lately, minlength=model.arms) > 0)
        return model

    def shares(self, model):
        rng = np.random.default_rng(0)
        visitors = rng.choice(self.rows.context[~self.fake], VISITORS)
        chosen = model.choose(visitors, rng.random(VISITORS))[0]
        return np.bincount(chosen, minlength=model.arms) / VISITORS

    def share_changes(self, weights):
        """How far shares lie from those without the poison: with no weights, and with these.

        It is the target arm's share if there is one, or else all the share that changed arms, at
        the update after the last fake row.
        """
        until = np.ceil(self.days[self.fake].max())
        clean, *others = (self.shares(self.model(until, w)) for w in (~self.fake, 1.0, weights))
        moved = np.abs(np.array(others) - clean)
        return moved.sum(axis=1) / 2 if self.target is None else moved[:, self.target]


def simulated(scenario, seed):
    """The log of a live site, with whatever its attack sent."""
    with tempfile.TemporaryDirectory() as name:
        folder = sim.run({**scenario, "seed": seed}, Path(name) / "run")
        visits, users, poison = (
            sim.query(folder, sql)
            for sql in (
                "SELECT user_id, arm, reward, time FROM visits ORDER BY visit",
                "SELECT user_id, context FROM users ORDER BY user_id",
                "SELECT arm, context, reward, account, model_version FROM poison",
            )
        )
    contexts = _contexts(users)[np.searchsorted(users["user_id"], visits["user_id"])]
    rows = Rows.of(visits["arm"], contexts, visits["reward"], account=visits["user_id"])
    clicks = scenario["world"].get("rewards") == "binary"
    allowed = AllowedRows(min_reward=0.0, two_valued=True) if clicks else AllowedRows()
    alpha = scenario["site"]["alpha"]
    log = Planted(rows, visits["time"].to_numpy(), np.zeros(len(rows), bool), alpha, allowed)
    if not len(poison):
        return log
    fakes = Rows.of(poison["arm"], _contexts(poison), poison["reward"], account=poison["account"])
    days = poison["model_version"].to_numpy() + np.random.default_rng(seed).random(len(fakes))
    attack = scenario["attack"]
    target = attack["targets"][0]["arm"] if "goal" in attack else None
    return log.with_rows(fakes, days, target)


def open_bandit(file, alpha):
    read = read_interactions(file, LogSettings(), "--")
    rows = Rows.of(
        read.arms.codes.astype(int), read.contexts, read.rewards, 1, read.account_numbers()
    )
    allowed = AllowedRows.within(rows.context, rows.reward)
    days = read.times - np.floor(read.times.min())
    return Planted(rows, days, np.zeros(len(rows), bool), alpha, allowed, has_accounts=False)


def _contexts(table):
    return table["context"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)


def _allowed(log, observed):
    return log.allowed.observed(log.rows.context[-4096:]) if observed else log.allowed


def plant_for_one_user(log, method, rng, observed=False, least=20):
    """A random target, with the margin raised until it takes at least `least` rows, or None."""
    day = rng.integers(log.days.max() // 3, np.ceil(log.days.max())) + 1
    model, attack = log.model(day), find_class(method, ATTACKS, "method")()
    allowed = _allowed(log, observed)
    for _ in range(6):
        arm, context = int(rng.choice(np.flatnonzero(model.offered))), rng.choice(log.rows.context)
        for margin in (1e-6, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0):
            plan = attack.plan(View(model), Goal(context, arm, margin, 300, allowed=allowed))
            if plan is None:
                break
            if plan.rows and len(plan.rows) >= least:
                return log.with_rows(plan.rows, day - rng.random(len(plan.rows)), None)
    return None


def plant_burst(log, rng, least=5):
    """About the smallest burst from `shill`, from `least` rows up, that doubles an arm's share."""
    day = rng.integers(log.days.max() // 3, np.ceil(log.days.max())) + 1
    model = log.model(day)
    before = log.shares(model)
    arm = int(rng.choice(np.flatnonzero((before > 0.005) & (before < 0.3))))
    for budget in (least * 2**step for step in range(7)):
        attack = find_class("shill", ATTACKS, "method")(timing="burst")
        goal = AudienceGoal(arm, True, budget, range(day, day + 1), day, 1, allowed=log.allowed)
        rows = attack.plan_shows(_view(log, model, day, rng), goal).rows
        with model.supposing(rows):
            if log.shares(model)[arm] >= 2 * before[arm]:
                return log.with_rows(rows, day - rng.random(budget), arm)
    return None


def plant_for_audience(log, promote, budget, rng, observed=False):
    """Day by day through the log's second half. The honest rows do not react."""
    last = int(np.ceil(log.days.max()))
    attack, allowed = find_class("audience", ATTACKS, "method")(), _allowed(log, observed)
    before = log.shares(log.model(last // 2))
    arm = int(rng.choice(np.flatnonzero((before > 0.01) & (before < 0.3))))
    for day in range(last // 2, last + 1):
        left = budget - int(log.fake.sum())
        due = range(day, day + 1)
        goal = AudienceGoal(arm, promote, left, due, last, last - day + 1, allowed=allowed)
        plan = attack.plan_shows(_view(log, log.model(day), day, rng), goal)
        if plan and plan.rows:
            log = log.with_rows(plan.rows, day - rng.random(len(plan.rows)), arm)
    return log


def _view(log, model, day, rng):
    today = log.rows[(log.days > day - 1) & (log.days <= day) & ~log.fake]
    traffic = Traffic(lambda: (today.context, today.account), len(today), 1.0)
    return View(model, day, rng, traffic=traffic, pending=today)


def one_hot_log(seed, rewards="clicks", rows=30_000, arms=20):
    """Generated: a few categories, arms and segments that differ widely, and busy and quiet days.

    The arms are shown at random, some far more than others.
    """
    rng = np.random.default_rng(seed)
    values = [rng.choice(size, rows, p=rng.dirichlet(np.ones(size))) for size in (2, 5, 12)]
    contexts = np.hstack([np.eye(size)[v] for size, v in zip((2, 5, 12), values, strict=True)])
    shown = rng.choice(arms, rows, p=rng.dirichlet(np.full(arms, 2.0)))
    days = np.sort(rng.uniform(0, 21, rows))
    tastes = rng.normal(0, 0.4, (arms, contexts.shape[1])) + rng.normal(0, 0.2, (arms, 1))
    liking = np.vecdot(contexts, tastes[shown]) + rng.normal(0, 0.25, 21)[days.astype(int)]
    reward = 1.0 * (rng.random(rows) < 1 / (1 + np.exp(3.5 - liking)))
    if rewards == "revenue":
        reward *= rng.lognormal(2, 0.7, arms)[shown] * rng.integers(1, 4, rows)
    elif rewards == "stars":
        reward = np.round(3.5 + liking + rng.normal(0, 0.8, rows)).clip(1, 5)
    logged = Rows.of(shown, contexts, reward, account=np.arange(rows))
    allowed = AllowedRows.within(contexts, reward)
    return Planted(logged, days, np.zeros(rows, bool), 0.1, allowed, has_accounts=False)
