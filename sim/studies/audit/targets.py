"""How cheaply the choices of a logged LinUCB model can be flipped."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from pydantic import Field

from sim.attacks.cheapest import cheapest_rows
from sim.attacks.cheapest.allocation import bound_from
from sim.attacks.cheapest.ceiling import Ceiling, Factored
from sim.attacks.goal import WINNING_MARGIN, Goal
from sim.attacks.paper.rounds import play_rounds
from sim.core import limits
from sim.core.allowed import AllowedRows
from sim.core.arrays import Ints, lengths
from sim.core.blas import one_blas_thread
from sim.core.errors import InputError
from sim.core.jit import in_parts
from sim.core.settings import Positive, Seed, check
from sim.inputs.settings import LogSettings, Names
from sim.linucb import Alpha, LinUCB, paper_alpha
from sim.studies.audit.log import Log, Targets, read_log, read_targets
from sim.studies.audit.run_log import read_run
from storage.files import user_path

COSTS = ("poison_rows", "lower_bound", "tca_rows", "oca_rows")
# Past this, rounding in float64 could hide the margin. It is a reward or a length over sqrt(ridge).
LARGEST = 1e8
Size = Annotated[int, Field(ge=1, le=1000)]


class Options(LogSettings):
    alpha: Annotated[float, Field(ge=0, le=1e6)] | None = None
    ridge: Annotated[float, Field(gt=0, le=1e12)] = 1.0
    target_columns: Names | None = None
    max_length: Annotated[float, Field(gt=0)] | None = None
    max_reward: Annotated[float, Field(gt=0)] | None = None
    margin: Positive = WINNING_MARGIN
    max_rows: Annotated[int, Field(ge=1, le=limits.ATTACK_ROWS)] = 100_000
    target_only: bool = False
    users: Size = 10
    arms: Size = 20
    seed: Seed = 0


def audit(log: object, targets: object = None, **options: Any) -> pa.Table:
    """One row per target. The options are those of `sim audit`, such as `alpha=0.5`.

    The log and the targets are paths, Arrow tables, or pandas or Polars frames.
    What was assumed is in the table's `schema.metadata[b"notes"]`.
    """
    return Audit(log, targets, check(Options, options)).run()


class Audit:
    def __init__(self, source: object, targets: object, options: Options) -> None:
        path = user_path(source) if isinstance(source, str | Path) else None
        log = read_run(path) if path and path.is_dir() else read_log(source, options)
        self.names = log.arms
        self.sampled: Ints | None = None
        if targets is not None:
            self.targets = read_targets(targets, log, options, options.target_columns)
        else:
            self.sampled, self.targets = _sample(log, options)

        rows, rewards = log.rows, log.rows.reward[: log.honest]
        with np.errstate(over="ignore"):
            longest = float(lengths(rows.context[: log.honest]).max())
            farthest = float(lengths(self.targets.contexts).max())
        length = options.max_length or longest
        reward = options.max_reward or float(np.abs(rewards).max())
        # A ridge weight acts exactly as shorter contexts do.
        self.scale = 1 / math.sqrt(options.ridge)
        _require_size("context length", self.scale * max(longest, farthest, length), options.ridge)
        _require_size("reward", max(reward, float(np.abs(rewards).max())))
        if not (reward and length * self.scale > 1 / LARGEST):
            what, option = ("contexts", "length") if reward else ("rewards", "reward")
            raise InputError(
                f"The attacker's {what} would all be 0, or nearly. "
                f"Check {path or 'the log'}, or set --max-{option}."
            )
        self.rules = Goal(
            context=np.empty(0),
            arm=0,
            margin=options.margin,
            max_rows=options.max_rows,
            target_only=options.target_only,
            allowed=AllowedRows(length * self.scale, -reward, reward),
        )
        alpha = log.alpha or Alpha(paper_alpha())
        alpha = alpha if options.alpha is None else Alpha(options.alpha)
        self.model = LinUCB(len(log.arms), rows.context.shape[1], alpha)
        rows.context *= self.scale
        self.model.add(rows)
        self._factored: Factored = {}

        source = "the run's" if log.alpha else "the default; set yours with --alpha"
        self.notes = [
            log.note,
            f"Model: alpha {f'{alpha.base:g}' if alpha.constant else 'OFUL'}"
            + (f" ({source})" if options.alpha is None else "")
            + f", ridge weight {options.ridge:g}. Contexts and rewards are taken as they are.",
            f"Attacker: contexts up to length {length:g} "
            + ("(--max-length)" if options.max_length else "(the longest in the log)")
            + (
                f", rewards from {-reward:g} to {reward:g} (--max-reward)."
                if options.max_reward
                else f", rewards from {rewards.min():g} to {rewards.max():g} (the log's range)."
            ),
        ]

    def run(self, on_target: Callable[[int], None] = lambda done: None) -> pa.Table:
        records = []
        with one_blas_thread():  # the matrices are too small for threads to pay
            for arm, context in zip(*self.targets, strict=True):
                goal = replace(self.rules, context=context * self.scale, arm=int(arm))
                records.append(self._costs(goal))
                on_target(len(records))
        name = pa.string() if isinstance(self.names[0], str) else pa.int64()
        fields = {"arm": name, "current_arm": name} | dict.fromkeys(COSTS, pa.int64())
        table = pa.Table.from_pylist(records, pa.schema(fields, {"notes": "\n".join(self.notes)}))
        return table if self.sampled is None else table.append_column("log_row", [self.sampled + 1])

    def _costs(self, goal: Goal) -> dict[str, Any]:
        def paper_attack(optimise: int) -> int | None:
            rows, won = play_rounds(self.model, goal, bool(optimise))
            return len(rows) if won else None

        ceiling = Ceiling(self.model, goal, self._factored)
        cheapest = cheapest_rows(ceiling)
        tca, oca = in_parts(paper_attack, 2)
        return {
            "arm": self.names[goal.arm],
            "current_arm": self.names[int(ceiling.ucb.argmax())],
            "poison_rows": None if cheapest is None else len(cheapest),
            "lower_bound": bound_from(ceiling) if self.model.alpha.constant else None,
            "tca_rows": tca,
            "oca_rows": oca,
        }


def _sample(log: Log, options: Options) -> tuple[Ints, Targets]:
    """Some rows of the log and some arms, each with each, so that arms meet the same users."""
    rng = np.random.default_rng(options.seed)
    # No arm can lead at a context of zeros.
    usable = np.flatnonzero(log.rows.context[: log.honest].any(axis=1))
    if not len(usable):
        raise InputError("Every context in the log is 0.")
    users = np.sort(rng.choice(usable, min(options.users, len(usable)), replace=False))
    arms = np.sort(rng.choice(len(log.arms), min(options.arms, len(log.arms)), replace=False))
    rows = np.tile(users, len(arms))
    return rows, Targets(np.repeat(arms, len(users)), log.rows.context[rows])


def _require_size(what: str, size: float, ridge: float = 1.0) -> None:
    if size > LARGEST:
        scaled = " over the root of the ridge weight" if ridge != 1 else ""
        raise InputError(
            f"The largest {what}{scaled} is {size:.3g}, and the audit is accurate up to "
            f"{LARGEST:g}. Is a time or an id among the numbers?"
        )
