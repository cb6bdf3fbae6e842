"""The ids of users, arms and categories, which are exact text."""

from collections.abc import Sequence
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from sim.core.arrays import Ints
from sim.core.errors import InputError, suggest
from sim.inputs.tables import Keys, Table


def lookalikes(role: str, keys: list[str]) -> list[str]:
    """Ids are exact, since some systems tell them apart by case. But it may be a slip."""
    seen: dict[str, str] = {}
    for key in keys:
        if (first := seen.setdefault(normalize("NFKC", key).casefold(), key)) != key:
            return [f"Warning: ids such as {first!a} and {key!a} count as different {role}s."]
    return []


def in_id_order(keys: Keys) -> tuple[NDArray[np.int32], list[str]]:
    """Codes in the order of the ids (9 before 10), so that the order of the rows is immaterial."""
    order = sorted(
        range(len(keys.names)), key=lambda code: (len(keys.names[code]), keys.names[code])
    )
    return np.argsort(order).astype(np.int32)[keys.codes], [keys.names[code] for code in order]


def places_in_log(table: Table, keys: Keys, known: Sequence[object], what: str) -> Ints:
    """The place of each row's id among those that a log has."""
    places = {str(name): place for place, name in enumerate(known)}
    for code, name in enumerate(keys.names):
        if name not in places:
            where = table.where(int((keys.codes == code).argmax()))
            hint = f" {suggest(name, places)}" if len(places) <= 30 else ""
            raise InputError(f"{where}: the log has no {what} {name!r}.{hint}")
    return np.array([places[name] for name in keys.names], np.int64)[keys.codes]
