"""The policy and the defenses that a scenario asks for."""

from sim.config.scenario import Scenario
from sim.core.streams import stream
from sim.linucb import LinUCB
from sim.linucb.alpha import site_alpha
from sim.policies import shipped_policy
from sim.policies.base import SitePolicy
from sim.policies.checked import CheckedPolicy
from sim.training.stack import Stack
from sim.training.trainer import Trainer
from sim.world.world import World


def new_trainer(scenario: Scenario, world: World, keep_history: bool) -> Trainer:
    policy = _new_policy(scenario, world)
    defenses = [defense.build() for defense in scenario.defenses]
    rng = stream(scenario.seed, "defenses")
    return Trainer(policy, Stack(defenses, policy.dim, rng, keep_history))


def _new_policy(scenario: Scenario, world: World) -> SitePolicy:
    site, arms, dim = scenario.site, world.arms, world.dim + scenario.site.intercept
    if scenario.policy:
        return CheckedPolicy(scenario.policy.build(arms=arms, dim=dim), arms, dim)
    alpha = site_alpha(site.alpha, site.delta, site.sigma, world.rewards.deviation)
    return shipped_policy(site.policy, LinUCB(arms, dim, alpha), site.epsilon)
