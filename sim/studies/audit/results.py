"""An audit's figures as tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from sim.core.arrays import Floats
from sim.linucb import Rows
from sim.studies.audit.exposure import Cost
from sim.studies.audit.kept import weight_kept
from sim.studies.audit.shares.scores import ShareGoal
from sim.studies.audit.site import DefendedSite
from sim.studies.audit.study import Audit

FLIP_COUNTS = ("poison_rows", "lower_bound", "tca_rows", "oca_rows")
SHARE_COUNTS = ("poison_rows", "accounts", "observed_rows", "observed_accounts")
UNDEFENDED = {"undefended_rows": "poison_rows", "undefended_observed_rows": "observed_rows"}


def targets_table(audit: Audit) -> pa.Table:
    flips = audit.flips
    costs = audit.flip_costs(audit.audited, flips)
    columns = {
        "arm": _names(audit, [flip.arm for flip in flips]),
        "current_arm": _names(audit, _column(costs, "current_arm").to_pylist()),
        **{name: _column(costs, name) for name in FLIP_COUNTS},
        **({} if audit.log_rows is None else {"log_row": audit.log_rows + 1}),
        "observed_rows": _column(costs, "observed_rows"),
    }
    return pa.table(columns | _undefended(audit, audit.flip_costs(audit.undefended, flips)))


def ranked_goals(audit: Audit) -> list[ShareGoal]:
    """Arms to promote and then arms to bury, each from the cheapest, then the largest move."""
    costs = audit.share_costs(audit.audited, audit.share_goals)
    keys = {
        goal: (
            not goal.promote,
            or_infinite(cost.figures["poison_rows"]),
            -abs(goal.share - cost.figures["share_now"]),
        )
        for goal, cost in zip(audit.share_goals, costs, strict=True)
    }
    return sorted(keys, key=keys.__getitem__)


def shares_table(audit: Audit) -> pa.Table:
    goals = ranked_goals(audit)
    costs = audit.share_costs(audit.audited, goals)
    columns = {
        "goal": pa.array(["promote" if goal.promote else "bury" for goal in goals], pa.string()),
        "arm": _names(audit, [goal.arm for goal in goals]),
        "share_now": pa.array([cost.figures["share_now"] for cost in costs], pa.float64()),
        "share": pa.array([goal.share for goal in goals], pa.float64()),
        **{name: _column(costs, name) for name in SHARE_COUNTS},
    }
    return pa.table(columns | _undefended(audit, audit.share_costs(audit.undefended, goals)))


def kept_table(audit: Audit) -> pa.Table:
    site = audit.audited.site
    assert isinstance(site, DefendedSite)
    return weight_kept(audit.log, site.weights)


TABLES = {"targets": targets_table, "shares": shares_table, "kept": kept_table}


def goals_table(audit: Audit) -> str:
    """The name of the table whose goals `--plans` and `--fail-under` are about."""
    options = audit.options
    return "shares" if options.arm is not None or options.table == "shares" else "targets"


def plans_table(audit: Audit) -> pa.Table:
    """The rows behind one attacker's counts. `target` is the goal's place in its table."""
    contexts, site = audit.options.contexts, audit.audited
    found: list[tuple[Cost, Floats | None]]
    if goals_table(audit) == "shares":
        found = [(cost, None) for cost in audit.share_costs(site, ranked_goals(audit))]
    else:
        found = [(site.of_flip(flip), flip.nearest) for flip in audit.flips]
    plans = {
        place: audit.attackers.as_logged(plan, contexts, own)
        for place, (cost, own) in enumerate(found)
        if (plan := cost.plans[contexts])
    }
    dim = audit.log.rows.context.shape[1]
    rows = Rows.join([Rows.empty(dim), *plans.values()])
    lists = pa.FixedSizeListArray.from_arrays(rows.context.ravel(), dim)
    return pa.table(
        {
            "target": np.repeat(np.array(list(plans), np.int64), list(map(len, plans.values()))),
            "arm": _names(audit, rows.arm.tolist()),
            "context": lists.cast(pa.list_(pa.float64())),
            "reward": rows.reward,
        }
    )


def or_infinite(count: int | None) -> float:
    """An attack that gave up counts as dearer than any other."""
    return np.inf if count is None else count


def _names(audit: Audit, arms: Sequence[int]) -> pa.Array:
    return pa.array(list(audit.log.arms)).take(pa.array(arms, pa.int64()))


def _column(costs: Sequence[Cost], name: str) -> pa.Array:
    return pa.array([cost.figures[name] for cost in costs], pa.int64())


def _undefended(audit: Audit, costs: Sequence[Cost]) -> dict[str, Any]:
    return {name: _column(costs, own) for name, own in UNDEFENDED.items() if audit.defenses}
