"""The errors that reach users as one message."""

from collections.abc import Iterable
from difflib import get_close_matches

from storage.errors import InputError, is_interrupt, without_controls

__all__ = ["InputError", "is_interrupt", "suggest", "without_controls"]


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that points from a wrong name to the nearest right one, or lists them all."""
    known = sorted(choices)
    nearest = get_close_matches(word.lower(), known, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(known)}."
