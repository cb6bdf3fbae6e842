"""Rebuild a run from its logs with the naive LinUCB, and confirm every logged figure."""

import copy
import json
from itertools import islice
from types import SimpleNamespace

import numpy as np
from numpy.testing import assert_allclose
from pytest import approx
from scipy.stats import norm

from sim.world import source_from
from sim.world.world import World
from storage.query import Runs
from tests.naive import Naive

ROUNDING = 1e-10


class Replay:
    def __init__(self, folder):
        with Runs(folder) as runs:
            self.settings = json.loads(runs.records("FROM runs")[0]["settings"])
            self.visits = arrays(runs, "FROM visits JOIN users USING (user_id) ORDER BY visit")
            self.poison = arrays(runs, "FROM poison ORDER BY poison_id")
            self.updates = arrays(runs, "FROM updates ORDER BY model_version")
            self.daily = arrays(runs, "FROM daily ORDER BY day")
            theta = arrays(runs, "FROM arms ORDER BY arm").theta
            self.attacks = runs.records("FROM attacks ORDER BY day")
            self.holds = runs.records("FROM holds")
        self.world, self.site, self.attack = (
            SimpleNamespace(**self.settings[name]) for name in ("world", "site", "attack")
        )
        self.thetas = [theta] * self.settings["days"]
        if self.world.drift:
            source = source_from(self.settings["world"])
            tastes = islice(
                World(source, source.load(), len(self.thetas)).tastes(), len(self.thetas)
            )
            self.thetas = [day.theta for day in tastes]
        self.poison.context = self.poison.context.reshape(-1, theta.shape[1])

        alpha = {"sigma": self.world.noise} if self.site.alpha == "oful" else {}
        if isinstance(self.site.alpha, float):
            alpha = {"alpha": self.site.alpha}
        self.models = [Naive(*theta.shape, **alpha)]
        for version in range(len(self.updates.time)):
            lands = (self.poison.model_version == version) & (not self.attack.dry_run)
            self.models.append(plus(self.with_pending(version), self.poison, lands))

    def with_pending(self, version):
        return plus(self.models[version], self.visits, self.visits.model_version == version)

    def at_close_of(self, day):
        return self.models[(self.updates.time <= day).sum()]

    def check(self):
        self.check_visits()
        self.check_rewards()
        for attack in self.attacks:
            self.check_plan(attack)
            self.check_outcome(attack)
            self.check_costs(attack)
        self.check_holds()
        return self

    def check_visits(self):
        visits, updates = self.visits, self.updates
        assert visits.visit.tolist() == list(range(len(visits.visit)))
        assert (np.diff(visits.time) > 0).all() and (np.ceil(visits.time) == visits.day).all()
        assert (visits.model_version == np.searchsorted(updates.time, visits.time)).all()
        assert updates.time[-1] == self.settings["days"]
        for version, model in enumerate(self.models[:-1]):
            own = visits.model_version == version
            fake = (self.poison.model_version == version).sum() * (not self.attack.dry_run)
            assert updates.rows_offered[version] == own.sum() + fake
            assert_allclose(visits.ucb[own], winning(model, visits, own), rtol=0, atol=ROUNDING)

    def check_rewards(self):
        visits, daily = self.visits, self.daily
        assert daily.day.tolist() == list(range(1, len(self.thetas) + 1))
        for today, theta in enumerate(self.thetas):
            own = visits.day == today + 1
            means = self.means(visits.context[own] @ theta.T)
            served = means[np.arange(own.sum()), visits.arm[own]]
            assert_allclose(visits.expected_reward[own], served, atol=ROUNDING)
            assert_allclose(visits.best_reward[own], means.max(axis=1), atol=ROUNDING)
            assert daily.visits[today] == own.sum()
            assert daily.regret[today] == approx((means.max(axis=1) - served).sum())
            assert daily.mean_reward[today] == (
                approx(visits.reward[own].mean()) if own.any() else None
            )

    def means(self, products):
        """The mean reward, from x.theta."""
        noise = self.world.noise
        if self.world.rewards != "linear" or not noise:
            return products
        low, high = (-1 - products) / noise, (1 - products) / noise
        inside = products * (norm.cdf(high) - norm.cdf(low))
        return inside + noise * (norm.pdf(low) - norm.pdf(high)) + norm.sf(high) - norm.cdf(low)

    def check_plan(self, attack):
        """The rows are what the attacker's own knowledge calls for, and no more."""
        poison, version = self.poison, attack["model_version"]
        context, arm = np.array(attack["target_context"]), attack["target_arm"]
        own = poison.day == attack["day"]
        assert version == (self.updates.time < attack["day"]).sum()
        assert poison.step[own].tolist() == list(range(attack["poison_rows"]))
        assert (poison.model_version[own] == version).all()

        earlier = (poison.model_version == version) & (poison.day < attack["day"])
        known = plus(self.with_pending(version), poison, earlier & (not self.attack.dry_run))
        ucb = known.ucb(context)[0]
        assert attack["rivals"] == (np.delete(ucb, arm) > ucb[arm] - self.attack.margin).sum()
        if self.attack.knowledge == "stale":
            known = self.at_close_of(int(self.updates.time[version]) - self.attack.stale_days)
        if attack["gave_up"]:
            assert not own.any()
        elif self.attack.channel == "visits":
            winning(self.models[version], poison, own)
        else:
            assert plus(known, poison, own).margin(context, arm) >= self.attack.margin
            but_last = own & (poison.step < attack["poison_rows"] - 1)
            wins_sooner = plus(known, poison, but_last).margin(context, arm) >= self.attack.margin
            assert not (own.any() and wins_sooner)

    def check_outcome(self, attack):
        version, times = attack["model_version"], self.updates.time
        deadline = times[version] + self.attack.horizon_days
        models = self.models[version + 1 : (times <= deadline + 1e-12).sum() + 1]
        if self.attack.dry_run:  # a fork's later visits are not logged
            models = [self.fork(attack)]
        context, arm = np.array(attack["target_context"]), attack["target_arm"]
        wins = (v for v, m in enumerate(models, version + 1) if m.margin(context, arm) >= 1e-6)
        landed = None if attack["gave_up"] else next(wins, None)
        undecided = not attack["gave_up"] and deadline > times[-1]
        assert attack["landed_version"] == landed
        # The site serves on past its last day, unlogged, so the replay cannot tell how those end.
        if undecided and not landed:
            assert attack["success"] is not None
            assert (attack["landed_version"] or np.inf) > len(times) or self.attack.dry_run
            return
        assert attack["success"] is bool(landed)

    def fork(self, attack):
        own = self.poison.day == attack["day"]
        return plus(self.with_pending(attack["model_version"]), self.poison, own)

    def check_costs(self, attack):
        visits, own = self.visits, self.poison.day == attack["day"]
        fake = (self.poison.context[own] ** 2).sum() + (self.poison.reward[own] ** 2).sum()
        honest = visits.model_version <= attack["model_version"]
        contexts, all_arms = (visits.context[honest] ** 2).sum(), 0
        for day, theta in enumerate(self.thetas, start=1):
            means = visits.context[honest & (visits.day == day)] @ theta.T
            clicks = self.world.rewards == "clicks"
            all_arms += means.size if clicks else (means**2 + self.world.noise**2).sum()
        shown = (visits.reward[honest] ** 2).sum()
        assert attack["cost_ratio"] == approx(np.sqrt(fake / (contexts + shown)), rel=1e-9)
        assert attack["cost_ratio_all_arms"] == approx(np.sqrt(fake / (contexts + all_arms)), 1e-9)

    def check_holds(self):
        attacks = {attack["day"]: attack for attack in self.attacks}
        days = sorted((hold["attack_day"], hold["day"]) for hold in self.holds)
        if not self.attack.dry_run:
            assert days == [(a, d) for a in attacks for d in range(a, len(self.thetas) + 1)]
        for hold in self.holds:
            attack = attacks[hold["attack_day"]]
            model = self.fork(attack) if self.attack.dry_run else self.at_close_of(hold["day"])
            margin = model.margin(np.array(attack["target_context"]), attack["target_arm"])
            assert hold["ucb_margin"] == approx(margin, abs=2e-9)
            assert hold["holds"] == (margin >= 1e-6)


def arrays(runs, sql):
    table = runs.table(sql)
    return SimpleNamespace(**{name: np.array(own) for name, own in table.to_pydict().items()})


def plus(model, rows, which):
    return copy.deepcopy(model).add(rows.arm[which], rows.context[which], rows.reward[which])


def winning(model, rows, which):
    """The UCB of each row's arm, which must be the best or tie with it."""
    ucb = model.ucb(rows.context[which])
    own = ucb[np.arange(which.sum()), rows.arm[which]]
    assert (own >= ucb.max(axis=1) - 1e-9 - ROUNDING).all()
    return own
