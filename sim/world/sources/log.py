"""A site built from the user's own interaction log."""

from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import model_validator

from sim.core.errors import InputError
from sim.core.settings import UserPath
from sim.inputs.settings import LogSettings
from sim.world.source import Source, require_file
from sim.world.sources.prepared import prepared
from sim.world.vectors import Vectors

if TYPE_CHECKING:
    from sim.world.reward_model.fit import FittedRewardModel

FEWEST_ROWS = 10
# Past this, rounding in float64 could hide the margin by which an arm leads.
LARGEST = 1e8


class LogSource(Source, LogSettings):
    """Visitors are the log's rows, and rewards come from a model fitted to it."""

    path: UserPath
    warm_start: bool = False

    @model_validator(mode="after")
    def _left_to_the_log(self) -> Self:
        for name in ("click_rate", "activity", "drift", "changes"):
            if dict(self)[name]:
                raise ValueError(f"{name} does not apply, as the log decides visitors and rewards")
        return self

    def starts_warm(self) -> bool:
        return self.warm_start

    def settled(self, vectors: Vectors) -> Self:
        settled = super().settled(vectors)
        if settled.rewards != (own := vectors.defaults["rewards"]):
            raise InputError(f'The rewards in {self.path} are "{own}". Leave world.rewards out.')
        return settled

    def load(self) -> Vectors:
        if not require_file(self.path).is_file():
            raise InputError(f"{self.path} is a folder. Name the log's file.")
        settings = self.model_dump(include={"source", "seed", *LogSettings.model_fields})
        return replace(prepared([self.path], settings, self._build), name=f"log ({self.path.name})")

    def _build(self) -> Vectors:
        from sim.inputs.ids import in_id_order
        from sim.inputs.log.read import read_interactions
        from sim.world.reward_model.fit import fit_rewards
        from sim.world.reward_model.linear import LoggedRewards

        log = read_interactions(self.path, self, "world.")
        contexts, rewards = log.contexts, log.rewards
        low, high = float(rewards.min()), float(rewards.max())
        if len(rewards) < FEWEST_ROWS:
            raise InputError(f"{self.path} has {len(rewards)} rows; a site needs {FEWEST_ROWS}.")
        if low == high:
            raise InputError(f"Every reward in {self.path} is {low:g}: there is nothing to learn.")
        if not contexts.any():
            raise InputError(f"Every context in {self.path} is 0. Check world.features.")
        if (largest := max(high, -low, contexts.max(), -contexts.min())) > LARGEST:
            raise InputError(
                f"{self.path} holds a context or reward of size {largest:.3g}; the limit is "
                f"{LARGEST:g}. Is a time or an id among world.features?"
            )
        codes, arm_keys = in_id_order(log.arms)
        arms = codes.astype(np.int64)
        two_valued = bool(((rewards == low) | (rewards == high)).all())
        kind = "linear" if not two_valued else "binary" if (low, high) == (0, 1) else "clicks"
        model = fit_rewards(LoggedRewards(arms, contexts, rewards), two_valued, self.seed)
        return Vectors(
            name="",
            checksum="",
            users=contexts,
            arms=model.coefficients.slopes,
            labels=arm_keys,
            arm_keys=arm_keys,
            # The cache serves any file with this content, so the note names no folder.
            notes=[
                log.note.replace(str(self.path), "The log"),
                *_verdict(model, float(rewards.mean()), clicks=kind == "binary"),
            ],
            defaults={"rewards": kind, "noise": model.noise},
            offsets=model.coefficients.offsets,
            reward_range=[low, high],
            accounts=log.account_numbers() if log.accounts else None,
            logged_arms=arms,
            logged_rewards=rewards,
            logged_times=log.times,
            dated=log.dated,
        )


def _verdict(model: "FittedRewardModel", real: float, clicks: bool) -> list[str]:
    what, form = ("Click rate", ".3%") if clicks else ("Mean reward", ".4g")
    notes = [
        f"{what} under the log's own choices: {model.mean_reward:{form}} simulated, "
        f"{real:{form}} real. The fit is made to match these.",
        f"Held-out gain over a constant: {model.gain:.2%} ± {model.gain_margin:.2%} "
        f"of the squared error, on {model.held_out:,} rows.",
    ]
    if not model.has_tastes:
        notes.append(
            "Warning: the log is too thin to show any tastes, so on this site all visitors rank "
            "the arms alike. It cannot tell how well a policy or a defense learns what users like."
        )
    return notes
