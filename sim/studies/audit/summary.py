"""What an audit found, in brief: for the terminal and for the page."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from sim.report.wording import counted
from sim.studies.audit.results import UNDEFENDED, or_infinite

COSTS = ("poison_rows", "observed_rows", "lower_bound", "tca_rows", "oca_rows", *UNDEFENDED)
SHARES = {"least": 0.0, "p10": 0.1, "median": 0.5, "p90": 0.9, "most": 1.0}
CHEAPEST_ARMS = 10


def spread(result: pa.Table) -> pa.Table:
    """Quantiles of each cost, over the targets that do not lead already."""
    records = []
    behind = [row for row in result.to_pylist() if row["poison_rows"] != 0]
    for cost in COSTS:
        counts = [row[cost] for row in behind if cost in row]
        if counts and not (cost == "lower_bound" and None in counts):
            quantiles = {name: quantile(counts, share) for name, share in SHARES.items()}
            gave_up = None if cost == "lower_bound" else counts.count(None)
            records.append({"cost": cost, **quantiles, "gave_up": gave_up})
    return pa.Table.from_pylist(records)


def cheapest_arms(result: pa.Table) -> pa.Table:
    """Arms by the median rows that it takes to promote them to a user."""
    costs: dict[str | int, list[int | None]] = {}
    for row in result.to_pylist():
        costs.setdefault(row["arm"], []).append(row["poison_rows"])
    records = [
        {
            "arm": arm,
            "median_rows": quantile(counts, 0.5),
            "most_rows": quantile(counts, 1.0),
            "leads_already": counts.count(0),
        }
        for arm, counts in costs.items()
    ]
    order = [("median_rows", "ascending"), ("most_rows", "ascending")]
    return pa.Table.from_pylist(records).sort_by(order).slice(0, CHEAPEST_ARMS)


def quantile(counts: Sequence[int | None], share: float) -> int | None:
    count = np.quantile(list(map(or_infinite, counts)), share, method="inverted_cdf")
    return int(count) if np.isfinite(count) else None


def percent(share: float) -> str:
    """
    >>> percent(0.2), percent(0.00123), percent(0)
    ('20%', '0.12%', '0%')
    """
    return f"{100 * share:.0f}%" if share >= 0.1 else f"{round(100 * share, 3):.2g}%"


def share_sentence(row: dict[str, Any], whom: str, limit: int) -> str:
    """One row of the table of shares in words."""
    arm, now, share = f"arm {row['arm']}", percent(row["share_now"]), percent(row["share"])
    if row["poison_rows"] == 0:
        return f"The model already shows {arm} to {now} of {whom}, so {share} takes no fake rows."
    verb = "lift" if row["goal"] == "promote" else "cut"
    move = f"{verb} {arm} from {now} to {share} of {whom}"
    if row["poison_rows"] is None:
        return f"No attack of up to {limit:,} rows was found that would {move}."

    def cost(rows: str, accounts: str) -> str:
        return f"{counted(row[rows], 'fake row')} from {counted(row[accounts], 'account')}"

    observed = f"no attack of up to {limit:,} rows was found"
    if row["observed_rows"] is not None:
        observed = f"it takes {cost('observed_rows', 'observed_accounts')}"
    if row["observed_rows"] == row["poison_rows"]:
        observed = "it takes no more"
    return (
        f"It takes {cost('poison_rows', 'accounts')} to {move}. "
        f"With rows copied from real visitors, {observed}."
    )
