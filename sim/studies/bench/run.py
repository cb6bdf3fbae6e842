"""A benchmark from start to end: run what is missing, score it, and write the result."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from sim.core.cache import cache_entry
from sim.core.errors import InputError
from sim.report.page.render import check_page_file, write_page
from sim.studies.bench.baselines import BASELINES
from sim.studies.bench.entry import Entry, Named, read_entry
from sim.studies.bench.grid import BenchGrid
from sim.studies.bench.page import bench_page
from sim.studies.bench.result import BenchResult, score
from sim.studies.bench.suite import VERSION, Suite, chosen_suite
from sim.studies.sweep.folder import MARK
from sim.studies.sweep.inputs import product_stamp
from sim.studies.sweep.run import Progress, no_progress, run_sweep
from sim.studies.sweep.run_cache import RunCache
from storage.files import user_path
from storage.writer import require_empty

RESULT, PAGE, RUNS = "result.json", "bench.html", "runs"


def bench(
    defense: Named | Sequence[Named] = "recommended",
    out: str | Path | None = None,
    set: Mapping[str, Any] | None = None,
    *,
    quick: bool = False,
    shift: int = 0,
    only: str | Sequence[str] = (),
    workers: int | None = None,
    scheduler: str | None = None,
) -> Path:
    """Score a defense on the standard suite, and return the folder of its results.

    `defense` is a shipped name, "my_file.py:MyDefense", a dict such as {"kind": "residual",
    "c": 2}, or a list of those for a stack. The folder holds result.json and bench.html, and
    `sim.query(folder, "FROM bench_scores")` gives the scores as a table.
    """
    several = isinstance(defense, Sequence) and not isinstance(defense, str)
    entry = read_entry(cast(Sequence[Named], defense if several else [defense]), set or {})
    suite = chosen_suite(quick, shift, [only] if isinstance(only, str) else only)
    folder = default_folder(entry, suite) if out is None else user_path(out)
    run_bench(entry, suite, folder, workers, scheduler)
    return folder


def default_folder(entry: Entry, suite: Suite) -> Path:
    words = ["bench", *re.findall(r"[\w.]+", entry.label[:80], re.ASCII)]
    words += ["quick"] * suite.quick + [f"shift{suite.shift}"] * bool(suite.shift)
    return Path("runs", "-".join(words + ["part"] * bool(suite.only)))


def run_bench(
    entry: Entry,
    suite: Suite,
    out: Path,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> BenchResult:
    if (out / RUNS / MARK).exists():
        check_page_file(out / PAGE)
    else:
        require_empty(out)
    # The entry goes first, so that a fault in it shows at once.
    stacks = {entry.label: entry.stack} | {name: BASELINES[name] for name in suite.baselines}
    code = product_stamp()[:12]
    shared = RunCache(
        cache_entry("bench", f"v{VERSION}-{code}"),
        lambda job: job.about["swept"]["defense"] in BASELINES,
    )
    grid = BenchGrid(suite, stacks)
    outcome = run_sweep(grid, out / RUNS, workers, scheduler, progress, shared, stop_early=True)
    for job, failure in outcome.failures:
        where = "{defense}, in {condition} ({attempt})".format_map(job.about["swept"])
        raise InputError(f"{where}: {failure.cause}\nThe same command resumes.")
    result = score(out, entry, suite, code)
    result.save(out / RESULT)
    write_page(bench_page(result), out / PAGE)
    return result
