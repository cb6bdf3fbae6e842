"""Rebuild a run from its logs with the naive LinUCB, and confirm every logged figure."""

import copy
import json
from functools import cached_property
from itertools import islice
from types import SimpleNamespace

import numpy as np
from numpy.testing import assert_allclose
from pytest import approx
from scipy.special import expit, logit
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
            self.arms = arrays(runs, "FROM arms ORDER BY arm")
            self.attacks = runs.records("FROM attacks ORDER BY day")
            self.holds = runs.records("FROM holds")
        self.world, self.site, self.attack = (
            SimpleNamespace(**self.settings[name]) for name in ("world", "site", "attack")
        )
        theta, self.click_rate = self.arms.theta, self.world.click_rate or 0.05
        self.thetas = [theta] * self.settings["days"]
        if self.world.drift or self.world.changes:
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
        self.check_floors()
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
            assert_allclose(
                visits.ucb[own], self.winning(model, visits, own), rtol=0, atol=ROUNDING
            )

    def check_rewards(self):
        visits, daily = self.visits, self.daily
        assert daily.day.tolist() == list(range(1, len(self.thetas) + 1))
        if self.world.rewards == "binary":
            assert set(visits.reward) | set(self.poison.reward) <= {0, 1}
        for today in range(len(self.thetas)):
            own, offered = visits.day == today + 1, self.offered(today + 1)
            means = self.means(today + 1)
            served, best = (
                means[np.arange(own.sum()), visits.arm[own]],
                means[:, offered].max(axis=1),
            )
            assert_allclose(visits.expected_reward[own], served, atol=ROUNDING)
            assert_allclose(visits.best_reward[own], best, atol=ROUNDING)
            assert daily.visits[today] == own.sum()
            assert daily.regret[today] == approx((best - served).sum(), abs=ROUNDING)
            assert daily.mean_reward[today] == (
                approx(visits.reward[own].mean()) if own.any() else None
            )

    def check_floors(self):
        """On days small enough that nothing is sampled."""
        world, days = self.world, len(self.thetas)
        gradual = days // 2 + 1 if world.drift or world.arm_lifetime_days else np.inf
        freezes = min((change["day"] for change in world.changes), default=gradual)
        for day in range(1, days + 1):
            means, own = self.means(day), self.visits.day == day
            random, frozen = self.daily.random_reward[day - 1], self.daily.frozen_reward[day - 1]
            assert (frozen is None) == (day < freezes or not own.any())
            if 0 < means.size <= 2048:
                assert random == approx(means[:, self.offered(day)].mean())
            if frozen is not None and own.sum() <= 64:
                ucb = self.ucb(self.at_close_of(freezes - 1), self.visits.context[own], day)
                tied = np.where(ucb >= ucb.max(axis=1, keepdims=True) - 2e-9, means, np.nan)
                low, high = np.nanmin(tied, axis=1).mean(), np.nanmax(tied, axis=1).mean()
                assert low - ROUNDING <= frozen <= high + ROUNDING

    def means(self, day):
        """The mean reward of each of the day's visitors for each arm."""
        noise = self.world.noise
        if self.world.rewards == "binary":
            ceiling, curve = self.click_curve
            return ceiling * expit(np.polyval(curve, self.standard_scores(day)))
        products = self.visits.context[self.visits.day == day] @ self.thetas[day - 1].T
        if self.world.rewards != "linear" or not noise:
            return products
        low, high = (-1 - products) / noise, (1 - products) / noise
        inside = products * (norm.cdf(high) - norm.cdf(low))
        return inside + noise * (norm.pdf(low) - norm.pdf(high)) + norm.sf(high) - norm.cdf(low)

    def standard_scores(self, day):
        contexts, theta = self.visits.context[self.visits.day == day], self.thetas[day - 1]
        usual = contexts @ (theta if self.world.drift else self.thetas[0]).T
        deviation = np.sqrt(usual.var(axis=1, keepdims=True) + 1e-12)
        return (contexts @ theta.T - usual.mean(axis=1, keepdims=True)) / deviation

    @cached_property
    def click_curve(self):
        """Its ceiling, and its slope and offset as the first day's visits show them."""
        ceiling, own = min(1, 4 * self.click_rate), self.visits.day == 1
        scores = self.standard_scores(1)[np.arange(own.sum()), self.visits.arm[own]]
        return ceiling, np.polyfit(scores, logit(self.visits.expected_reward[own] / ceiling), 1)

    def offered(self, day):
        day = min(np.ceil(day), len(self.thetas))
        if not self.world.arm_lifetime_days:
            return np.ones(len(self.arms.arm), bool)
        return (self.arms.offered_from <= day) & (day <= self.arms.offered_to)

    def ucb(self, model, contexts, day):
        return np.where(self.offered(day), model.ucb(contexts), -np.inf)

    def margin(self, model, attack, day):
        ucb, arm = self.ucb(model, np.array(attack["target_context"]), day)[0], attack["target_arm"]
        return ucb[arm] - np.delete(ucb, arm).max(initial=-np.inf)

    def winning(self, model, rows, which):
        """The UCB of each row's arm, which must be the best on offer or tie with it."""
        offered = np.reshape([self.offered(day) for day in rows.day[which]], (-1, len(model.b)))
        ucb = np.where(offered, model.ucb(rows.context[which]), -np.inf)
        own = ucb[np.arange(which.sum()), rows.arm[which]]
        assert (own >= ucb.max(axis=1) - 1e-9 - ROUNDING).all()
        return own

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
        day = self.updates.time[version]
        assert (
            self.offered(attack["day"])[arm]
            and self.offered(day)[poison.arm[own].astype(int)].all()
        )
        if not self.offered(day)[arm]:
            assert attack["gave_up"] and not own.any()
            return
        ucb = self.ucb(known, context, day)[0]
        assert attack["rivals"] == (np.delete(ucb, arm) > ucb[arm] - self.attack.margin).sum()
        if self.attack.knowledge == "stale":
            known = self.at_close_of(int(self.updates.time[version]) - self.attack.stale_days)
        if attack["gave_up"]:
            assert not own.any()
        elif self.attack.channel == "visits":
            self.winning(self.models[version], poison, own)
        else:
            assert self.margin(plus(known, poison, own), attack, day) >= self.attack.margin
            but_last = own & (poison.step < attack["poison_rows"] - 1)
            wins_sooner = (
                self.margin(plus(known, poison, but_last), attack, day) >= self.attack.margin
            )
            assert not (own.any() and wins_sooner)

    def check_outcome(self, attack):
        version, times = attack["model_version"], self.updates.time
        deadline = times[version] + self.attack.horizon_days
        models = self.models[version + 1 : (times <= deadline + 1e-12).sum() + 1]
        if self.attack.dry_run:  # a fork's later visits are not logged
            models = [self.fork(attack)]
        margins = (self.margin(m, attack, t) for m, t in zip(models, times[version:], strict=False))
        wins = (v for v, margin in enumerate(margins, version + 1) if margin >= 1e-6)
        landed = None if attack["gave_up"] else next(wins, None)
        undecided = not attack["gave_up"] and deadline > times[-1]
        # The site serves on past its last day, unlogged, so the replay cannot tell how those end.
        if undecided and not landed:
            assert attack["success"] is not None
            assert (attack["landed_version"] or np.inf) > len(times) or self.attack.dry_run
            return
        assert attack["landed_version"] == landed and attack["success"] is bool(landed)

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
            energy = {"clicks": 1, "binary": self.click_rate}.get(self.world.rewards)
            all_arms += energy * means.size if energy else (means**2 + self.world.noise**2).sum()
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
            margin = self.margin(model, attack, hold["day"])
            assert hold["ucb_margin"] == approx(margin, abs=2e-9)
            assert hold["holds"] == (margin >= 1e-6)


def arrays(runs, sql):
    table = runs.table(sql)
    return SimpleNamespace(**{name: np.array(own) for name, own in table.to_pydict().items()})


def plus(model, rows, which):
    return copy.deepcopy(model).add(rows.arm[which], rows.context[which], rows.reward[which])
