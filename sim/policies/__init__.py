"""How a site chooses arms: one policy a file. A new one needs that file and a line here."""

from pkgutil import resolve_name

from sim.linucb import LinUCB
from sim.policies.ridge import RidgePolicy

POLICIES = {
    "linucb": "sim.policies.ucb:UCB",
    "thompson": "sim.policies.thompson:Thompson",
    "greedy": "sim.policies.greedy:Greedy",
}


def shipped_policy(name: str, model: LinUCB, epsilon: float) -> RidgePolicy:
    """The named policy over this model. Only `greedy` has an epsilon."""
    kind = resolve_name(POLICIES[name])
    policy: RidgePolicy = kind(model, epsilon) if name == "greedy" else kind(model)
    return policy
