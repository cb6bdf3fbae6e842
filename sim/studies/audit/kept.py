"""What a defense would have done to the log's own rows."""

import numpy as np
import pyarrow as pa

from sim.core.arrays import Floats, Ints
from sim.report.wording import erasure_sentence
from sim.studies.audit.log import Log

MOST_OUTCOMES = 11
# An outcome of at least this many rows is erased if the others keep this many times its weight.
ERASED_ROWS, ERASED = 10, 1.25
KEPT = pa.schema(
    {
        "by": pa.string(),
        "name": pa.string(),
        "rows": pa.int64(),
        "weight_kept": pa.float64(),
        "held_back": pa.int64(),
    }
)


def weight_kept(log: Log, weights: Floats) -> pa.Table:
    """For all rows, each outcome, and each arm from the hardest hit. Held rows count apart."""
    rows, weights = log.rows[: log.honest], weights[: log.honest]
    judged = ~np.isnan(weights)
    groupings = {
        "all": (np.zeros(len(rows), np.int64), ["all rows"]),
        "outcome": _outcomes(rows.reward),
        "arm": (rows.arm, list(map(str, log.arms))),
    }
    parts = []
    for by, (groups, names) in groupings.items():
        count, given, kept, held = (
            np.bincount(groups, values, len(names))
            for values in (None, rows.weight * judged, np.nan_to_num(weights), ~judged)
        )
        share = pa.array(kept / np.maximum(given, 1e-300), mask=given == 0)
        part = pa.table([[by] * len(names), names, count, share, held], KEPT.names).cast(KEPT)
        part = part.filter(count > 0)
        parts.append(part.sort_by("weight_kept") if by == "arm" else part)
    return pa.concat_tables(parts)


def erasures(kept: pa.Table) -> list[str]:
    """A sentence for each outcome that loses much more weight than the others."""
    outcomes = [
        row for row in kept.to_pylist() if row["by"] == "outcome" and row["weight_kept"] is not None
    ]
    sentences = []
    for row in outcomes if len(outcomes) > 1 else ():
        others = [(other["weight_kept"], other["rows"]) for other in outcomes if other is not row]
        theirs = sum(share * rows for share, rows in others) / sum(rows for _, rows in others)
        if row["rows"] >= ERASED_ROWS and theirs > ERASED * row["weight_kept"]:
            erased = {"outcome": row["name"], "weight": row["weight_kept"], "others_weight": theirs}
            sentences.append(f"On this log {erasure_sentence(erased)}.")
    return sentences


def _outcomes(rewards: Floats) -> tuple[Ints, list[str]]:
    values, groups = np.unique(rewards, return_inverse=True)
    if values.tolist() == [0, 1]:
        return groups, ["non-clicks", "clicks"]
    if len(values) <= MOST_OUTCOMES:
        return groups, [f"rewards of {value:g}" for value in values]
    return (rewards > rewards.mean()).astype(np.int64), ["low rewards", "high rewards"]
