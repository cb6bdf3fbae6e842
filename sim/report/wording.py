"""Sentences that the terminal and the page share. They format rows of the views."""

from collections.abc import Mapping, Sequence
from typing import Any

Record = Mapping[str, Any]


def counted(count: float, noun: str) -> str:
    """
    >>> counted(1, "day"), counted(2.5, "day"), counted(3230, "day")
    ('1 day', '2.5 days', '3,230 days')
    """
    return f"{f'{count:,.1f}'.removesuffix('.0')} {noun}{'s' * (count != 1)}"


def edits_sentence(totals: Sequence[Record]) -> str:
    """What one run's attack changed, from its rows of `edit_totals`."""
    changes = [_change(row) for row in sorted(totals, key=lambda row: -row["edits"])]
    first, last = min(row["first_day"] for row in totals), max(row["last_day"] for row in totals)
    days = f"on day {first}" if first == last else f"from day {first} to {last}"
    return f"{days}, {'; '.join(changes)}"


def _change(row: Record) -> str:
    edits, whose = row["edits"], "the target arm" if row["of_target"] else "rival arms"
    if row["field"] == "arm":
        return f"showed another arm on {counted(edits, 'visit')} for which the site picked {whose}"
    mean = f"{row['size'] / edits:.3g}"
    if row["field"] == "context":
        return f"moved {counted(edits, 'context')} for {whose}, by a mean distance of {mean}"
    return f"{row['direction']} {counted(edits, 'reward')} of {whose}, by {mean} each on average"


def erasure_sentence(row: Record) -> str:
    """From an erased row of `outcome_weights`."""
    return (
        f"the defense erases {row['outcome']}: they kept {row['weight']:.0%} of their weight, "
        f"and other visits {row['others_weight']:.0%}, so the site learns from a slanted sample"
    )


def clear_winner(ranked: Sequence[Record], figure: str) -> bool:
    """Whether the first row's interval of the figure lies apart from the next one's."""
    ends = [(row[f"{figure}_low"], row[f"{figure}_high"]) for row in ranked[:2]]
    if len(ends) < 2 or None in (*ends[0], *ends[1]):
        return False
    (low, high), (next_low, next_high) = ends
    return bool(low > next_high or high < next_low)
