"""The paper's experiments, from the trials and live runs to Table 1 and Figures 6 to 10."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from sim.config.scenario import Scenario, load_scenario
from sim.core.blas import one_blas_thread
from sim.core.errors import InputError
from sim.core.settings import Count, Seed, Settings, UserPath, check
from sim.linucb import paper_alpha
from sim.live.run import new_folder, run
from sim.report import figures
from sim.report.table1 import live_table, table1
from sim.studies.paper import synthetic
from sim.studies.paper.curves import first_failed_climb, largest_eigenvalues
from sim.studies.paper.trials import METHODS, attack_trial
from sim.studies.paper.worlds import jokerec_world, movierec_world
from sim.world import Vectors
from storage.files import drafting, user_path
from storage.query import Runs
from storage.writer import RunWriter, require_empty

Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]
TABLES_FILE = "tables.txt"
MOST_TRIALS = 1_000_000


class ReproduceSettings(Settings):
    trials: Annotated[int, Field(ge=1, le=MOST_TRIALS)]
    seed: Seed
    only: Literal["synthetic"] | None
    jester: UserPath | None
    movielens: UserPath | None
    min_ratings: Count | None


def reproduce(
    out: str | Path | None = None,
    *,
    trials: int = 100,
    seed: int = 1,
    only: Literal["synthetic"] | None = None,
    jester: str | Path | None = None,
    movielens: str | Path | None = None,
    min_ratings: int | None = None,
    progress: Progress = lambda what, total: nullcontext(lambda done: None),
) -> Path:
    """Run the paper's experiments, and return the folder with their runs, tables and figures.

    `jester` and `movielens` are paths to the data. Without one, a site uses cached data if there
    is any, and a generated world if not: nothing is downloaded.
    """
    given = {"trials": trials, "seed": seed, "only": only, "min_ratings": min_ratings}
    choices = check(ReproduceSettings, given | {"jester": jester, "movielens": movielens})
    trials, seed = choices.trials, choices.seed
    if out is not None:
        require_empty(user_path(out))
    sites = [] if only else _load_sites(choices)  # bad data fails before a folder is made
    folder = new_folder("paper") if out is None else user_path(out)

    with progress("Trial", trials) as done, one_blas_thread():
        _store_trials(folder / "synthetic", trials, seed, done)
    with Runs(folder) as runs:
        with drafting(folder / TABLES_FILE) as draft:
            draft.write_text(table := table1(runs), encoding="utf-8")
        figures.save(figures.cost_by_trial(runs), folder, 6)
    figures.save(figures.target_ucb(*first_failed_climb(seed)), folder, 7)
    figures.save(figures.eigenvalues(largest_eigenvalues(seed)), folder, 8)
    if not sites:
        return folder

    for scenario, method, vectors in sites:
        with progress(f"{scenario.name} under {method.upper()}, day", scenario.days) as done:
            run(
                scenario, folder / f"{scenario.name.lower()}-{method}", vectors=vectors, on_day=done
            )
    with Runs(folder) as runs:
        with drafting(folder / TABLES_FILE) as draft:
            draft.write_text(f"{table}\n{live_table(runs)}", encoding="utf-8")
        figures.save(
            figures.daily_cost(runs, [("MovieRec", "tca"), ("MovieRec", "oca")]), folder, 9
        )
        figures.save(
            figures.daily_cost(runs, [("MovieRec", "oca"), ("JokeRec", "oca")]), folder, 10
        )
    return folder


def _load_sites(choices: ReproduceSettings) -> list[tuple[Scenario, str, Vectors]]:
    """Each live run. A scenario's defaults are the paper's settings."""
    worlds = {
        "JokeRec": jokerec_world(choices.jester),
        "MovieRec": movierec_world(choices.movielens, choices.min_ratings),
    }
    sites = []
    for name, world in worlds.items():
        table = {"seed": choices.seed, "world": world}
        try:
            vectors = load_scenario(table).world.load()
        except InputError as error:
            raise InputError(str(error).replace("world.min_ratings", "--min-ratings")) from None
        for method in ("tca", "oca"):
            scenario = load_scenario(table, {"attack.method": method})
            sites.append((replace(scenario, name=name), method, vectors))
    return sites


def _store_trials(folder: Path, trials: int, seed: int, done: Callable[[int], None]) -> None:
    about = {
        "scenario": "Table 1",
        "seed": seed,
        "world": "generated (Table 1's setting)",
        "shape": {"users": synthetic.CONTEXTS, "arms": synthetic.ARMS, "dim": synthetic.DIM},
        "notes": [],
        "alpha": paper_alpha(),
        "attack": ", ".join(METHODS),
        "defense": "none",
        "settings": {"seed": seed, "trials": trials, "max_rows": synthetic.MAX_ROWS},
    }
    with RunWriter(folder, about) as writer:
        for number in range(trials):
            for record in attack_trial(seed, number):
                writer.add("trials", **record)
            writer.end_day(0)  # trials have no days; this marks the trial as whole
            done(number + 1)
