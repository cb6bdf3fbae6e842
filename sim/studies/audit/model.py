"""The model that a log's site runs, and the defenses to put before it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from sim.config.compatibility import check_defenses
from sim.config.plugins import Plugin, load_plugin
from sim.config.site_settings import SiteSettings
from sim.core.errors import InputError
from sim.core.settings import check
from sim.core.streams import stream
from sim.defenses import DEFENSES
from sim.defenses.base import Defense
from sim.linucb import Alpha, LinUCB, paper_alpha
from sim.policies import POLICIES, shipped_policy
from sim.policies.features import FeatureMap
from sim.policies.ridge import RidgePolicy
from sim.studies.audit.log import Log
from sim.studies.audit.options import ModelOptions
from sim.training.stack import Stack
from sim.training.trainer import Trainer


@dataclass(frozen=True)
class SiteModel:
    policy: str
    alpha: Alpha
    epsilon: float
    features: FeatureMap
    period: tuple[float, str]
    """How often it is updated: an amount of "hours" or "visits"."""
    seed: int
    note: str

    @classmethod
    def of(cls, log: Log, options: ModelOptions) -> Self:
        given = {key: value for key, value in options if value is not None}
        site = SiteSettings().model_dump() | dict(log.site) | given
        if (policy := site["policy"]) not in POLICIES:
            raise InputError(
                f"This run's site has a policy of its own, {policy}. Name the nearest of "
                f"{', '.join(POLICIES)} with --policy."
            )
        if options.epsilon is not None and policy != "greedy":
            raise InputError("--epsilon applies to --policy greedy alone.")
        period = check(SiteSettings, {"update_every": site["update_every"]}).period
        alpha = log.alpha or Alpha(paper_alpha())
        alpha = alpha if options.alpha is None else Alpha(options.alpha)
        tuning = f"alpha {f'{alpha.base:g}' if alpha.constant else 'OFUL'}"
        if options.alpha is None:
            tuning += " (the run's)" if log.alpha else " (the default; set yours with --alpha)"
        if policy == "greedy":
            tuning = f"epsilon {site['epsilon']:g}"
        note = (
            f"Model: {policy}, {tuning}, "
            f"ridge penalty {site['ridge']:g}, {'an' if site['intercept'] else 'no'} intercept. "
            "Contexts and rewards are taken as they are."
        )
        features = FeatureMap(site["ridge"], site["intercept"])
        return cls(policy, alpha, site["epsilon"], features, period, options.seed, note)

    def new_policy(self, log: Log) -> RidgePolicy:
        dim = log.rows.context.shape[1] + self.features.intercept
        return shipped_policy(self.policy, LinUCB(len(log.arms), dim, self.alpha), self.epsilon)

    def new_trainer(self, log: Log, defenses: Sequence[Plugin]) -> Trainer:
        """An empty model behind these defenses."""
        policy, built = self.new_policy(log), [defense.build() for defense in defenses]
        names = [defense.name for defense in defenses]
        check_defenses(list(zip(names, built, strict=True)), self.policy, policy.capabilities)
        return Trainer(policy, Stack(built, policy.dim, stream(self.seed, "defenses"), False))


def load_defenses(tables: Sequence[Mapping[str, Any]]) -> list[Plugin]:
    return [
        load_plugin(
            table.get("kind"),
            {key: value for key, value in table.items() if key != "kind"},
            DEFENSES,
            "defense",
            [Defense],
            ["kind"],
        )
        for table in tables
    ]
