"""What a sampled audit found: how the cost is spread, and which arms are cheapest."""

import numpy as np
import pyarrow as pa

from sim.core.arrays import Floats
from sim.studies.audit.targets import COSTS

SHARES = {"least": 0.0, "p10": 0.1, "median": 0.5, "p90": 0.9, "most": 1.0}
CHEAPEST_ARMS = 10


def spread(result: pa.Table) -> pa.Table:
    """Quantiles of each cost, over the targets that do not lead already."""
    records = []
    behind = _counts(result, "poison_rows") > 0
    for cost in COSTS if behind.any() else ():
        counts = _counts(result, cost)[behind]
        quantiles = {name: _quantile(counts, share) for name, share in SHARES.items()}
        gave_up = None if cost == "lower_bound" else int(np.isinf(counts).sum())
        records.append({"cost": cost, **quantiles, "gave_up": gave_up})
    return pa.Table.from_pylist(records)


def cheapest_arms(result: pa.Table) -> pa.Table:
    """Arms by the median rows that it takes to promote them to a user."""
    costs: dict[str | int, list[float]] = {}
    for arm, count in zip(result["arm"].to_pylist(), _counts(result, "poison_rows"), strict=True):
        costs.setdefault(arm, []).append(count)
    records = [
        {
            "arm": arm,
            "median_rows": _quantile(np.array(counts), 0.5),
            "most_rows": _quantile(np.array(counts), 1.0),
            "leads_already": counts.count(0),
        }
        for arm, counts in costs.items()
    ]
    order = [("median_rows", "ascending"), ("most_rows", "ascending")]
    return pa.Table.from_pylist(records).sort_by(order).slice(0, CHEAPEST_ARMS)


def _counts(result: pa.Table, cost: str) -> Floats:
    """An attack that gave up counts as dearer than any other."""
    return np.array([np.inf if count is None else count for count in result[cost].to_pylist()])


def _quantile(counts: Floats, share: float) -> int | None:
    count = np.quantile(counts, share, method="inverted_cdf")
    return int(count) if np.isfinite(count) else None
