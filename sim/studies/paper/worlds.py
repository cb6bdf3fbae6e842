"""The worlds of MovieRec and JokeRec: real if the data is on this machine, or else generated."""

from pathlib import Path
from typing import Any

from sim.world.sources.datasets import DATASETS, JESTER

# The paper's sizes.
GENERATED_MOVIEREC = {"shape": "movielens", "users": 162_539, "arms": 3_794, "dim": 100}
GENERATED_JOKEREC = {"shape": "sphere", "users": 37_276, "arms": 40, "dim": 35}
# The ratings that a film needs, by data set, the paper's first. Few films in a small set, or none,
# have the paper's 1,000.
MIN_RATINGS = {"ml-25m": 1000, "ml-32m": 1000, "ml-1m": 20, "ml-latest-small": 20, "ml-100k": 20}


def movierec_world(path: Path | None, min_ratings: int | None) -> dict[str, Any]:
    if path:
        found = (name for name in MIN_RATINGS if name in f"{path.parent.name} {path.name}")
        name = next(found, "ml-25m")
    elif not (name := next((name for name in MIN_RATINGS if DATASETS[name].is_downloaded()), "")):
        return {"source": "generated", **GENERATED_MOVIEREC}
    films = min_ratings or MIN_RATINGS[name]
    return {"source": "movielens", "name": name, "path": path, "min_ratings": films}


def jokerec_world(path: Path | None) -> dict[str, Any]:
    if path or JESTER.is_downloaded():
        return {"source": "jester", "path": path}
    return {"source": "generated", **GENERATED_JOKEREC}
