"""Who visits and what they like."""

from collections.abc import Mapping
from pkgutil import resolve_name

from sim.core.errors import InputError, suggest
from sim.core.settings import check
from sim.world.source import Source
from sim.world.vectors import Vectors

__all__ = ["SOURCES", "Source", "Vectors", "source_from"]

SOURCES = {
    "generated": "sim.world.sources.generated:Generated",
    "vectors": "sim.world.sources.npz:Npz",
    "jester": "sim.world.sources.jester:Jester",
    "movielens": "sim.world.sources.movielens:MovieLens",
    "ratings": "sim.world.sources.ratings:Ratings",
    "log": "sim.world.sources.log:LogSource",
}


def source_from(table: object) -> Source:
    """The checked `[world]` table."""
    name = table.get("source") if isinstance(table, Mapping) else None
    if not isinstance(name, str):
        raise InputError(f"world.source is required, as text. {suggest('', SOURCES)}")
    if name not in SOURCES:
        raise InputError(f"Unknown world.source {name!r}. {suggest(name, SOURCES)}")
    kind: type[Source] = resolve_name(SOURCES[name])
    return check(kind, table, "world")
