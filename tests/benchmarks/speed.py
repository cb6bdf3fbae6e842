"""poisonsim beside other libraries, all measured in this one run and all free to use every core.

python -m tests.benchmarks.speed [PART]... [--before FOLDER] [--tiny]

With no PART it runs the main ones, in a few minutes. The part `jokerec` needs POISONSIM_TEST_DATA,
or Jester in the cache. A time marked ~ is scaled up from a sample of that peer's work.
"""

import argparse
import os
import statistics
import sys
import tempfile
from functools import cached_property
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

import sim
from sim.world.sources.generated import Generated
from tests.benchmarks import peers, scaling
from tests.benchmarks.command import measure, settings, whole_command
from tests.benchmarks.peers import Traffic
from tests.naive import sphere

MAIN_PARTS = ["movierec", "policies", "hourly", "first", "busy", "defended", "mature", "growth"]
OTHER_PARTS = ["worlds", "jokerec", "shapes", "startup"]
# The first two hold OpenBLAS to an older processor's kernels, which would flatter poisonsim.
UNSET = {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "OPENBLAS_NUM_THREADS", "POISONSIM_THREADS"}
PEERS = (peers.contextualbandits, peers.mabwiser, peers.numpy)
WORLDS = {
    "uniform on the sphere": {"world__shape": "sphere"},
    "clustered users": {"world__shape": "clusters"},
    "alpha = 0.25": {"site__alpha": 0.25},
    "20,000 arms, 32 dims": {"world__arms": 20_000, "world__dim": 32},
}
MATURE = [(300, 32, 2.36), (1000, 50, 0.5), (50, 100, 1.0)]  # arms, dimensions and alpha
# Arms, dimensions and days of 1,000 visits.
SHAPES = [
    (5, 2, 60),
    (5, 32, 60),
    (5, 512, 20),
    (40, 35, 60),
    (100, 2, 60),
    (100, 512, 8),
    (1000, 8, 30),
    (300, 128, 30),
    (100_000, 2, 5),
    (100_000, 32, 5),
]
TINY = {"world__users": 500, "world__arms": 12, "world__dim": 6, "site__visits_per_day": 100}


def traffic_of(folder):
    def vectors(sql):
        column = sim.query(folder, sql).column(0).combine_chunks()
        return column.flatten().to_numpy().reshape(len(column), -1).copy()

    contexts = vectors("SELECT context FROM visits JOIN users USING (user_id) ORDER BY visit")
    shown = sim.query(folder, "SELECT arm::BIGINT FROM visits ORDER BY visit").column(0)
    return Traffic(contexts, vectors("SELECT theta FROM arms ORDER BY arm"), shown=np.array(shown))


def row(name, ours, times=(None, None, None), note=""):
    """`times` has each peer's seconds and whether they are scaled up, or None."""
    cells = [f"{'~' * time[1]}{time[0]:.3g}" if time else "" for time in times]
    fastest = [min((time[0] for time in own if time), default=0) for own in (times[:2], times)]
    ratios = [f"{seconds / ours:.1f}" if seconds else "" for seconds in fastest]
    print("|", " | ".join([name, f"{ours:.3g}", *cells, *ratios, note]), "|", flush=True)


class Parts:
    def __init__(self, scratch, before, tiny):
        self.scratch, self.before, self.tiny = scratch, before, tiny

    def command(self, scenario="movierec_30day", repeats=1, how=None, **changes):
        changed = settings(**changes | (TINY if self.tiny else {}))
        repeats = 1 if self.tiny else repeats
        return whole_command(self.scratch, scenario, *changed, repeats=repeats, **how or {})

    def warmed_command(self, scenario="movierec_30day", repeats=1, how=None, **changes):
        """The same, after a short run that compiles what it needs."""
        small = {"world__users": 2000, "world__arms": 40, "site__visits_per_day": 11_000}
        short = {"days": 5, "attack__first_day": 5, "attack__targets": "random"}
        self.command(scenario, how=how, **changes | small | short)
        return self.command(scenario, repeats, how, **changes)

    @cached_property
    def daily(self):
        return self.warmed_command(repeats=5)

    def beside_peers(self, name, run, alpha=peers.PAPER_ALPHA, thompson=False):
        traffic, options = traffic_of(run.folder), {"alpha": alpha, "thompson": thompson}
        # mabwiser takes the same time for each arm, and minutes for thousands.
        arms = len(traffic.theta)
        few = min(arms, 200)
        some = Traffic(traffic.users, traffic.theta[:few], shown=traffic.shown % few)
        times = [
            peers.loop(peers.contextualbandits, traffic, every=5, **options),
            (peers.loop(peers.mabwiser, some, every=20, **options)[0] * arms / few, True),
            peers.loop(peers.numpy, traffic, every=5, **options),
        ]
        note = f"{run.seconds / self.daily.seconds:.2f} times MovieRec's, {run.memory:.2f} GB"
        row(f"whole command: {name}", run.seconds, times, note)

    def beside_before(self, name, scenario="movierec_30day", **changes):
        run = self.warmed_command(scenario, **changes)
        note = f"{run.seconds / self.daily.seconds:.2f} times MovieRec's, {run.memory:.2f} GB"
        if self.before:
            old = self.warmed_command(scenario, how={"root": self.before}, **changes).seconds
            note += f"; {run.seconds / old:.2f} of the {old:.3g} s before"
        row(f"whole command: {name}", run.seconds, note=note)

    def movierec(self):
        self.beside_peers("MovieRec", self.daily)

    def policies(self):
        # Against this policy OCA sends over a million rows, and the run takes minutes.
        run = self.warmed_command(repeats=3, site__policy="thompson", attack__method="none")
        self.beside_peers("MovieRec, Thompson sampling, no attack", run, thompson=True)
        seconds = self.warmed_command(repeats=3, site__policy="greedy").seconds
        note = f"{seconds / self.daily.seconds:.2f} times MovieRec's"
        row("whole command: MovieRec, greedy", seconds, note=note)

    def hourly(self):
        self.beside_before("MovieRec, hourly updates", site__update_every="1h")

    def busy(self):
        changes = {"days": 10, "site__visits_per_day": 100_000, "attack__method": "none"}
        self.beside_before("MovieRec, 100,000 visits a day for 10 days", **changes)

    def defended(self):
        self.beside_before("`movierec_defended`", "movierec_defended")

    def first(self):
        def with_empty_cache(**how):
            return self.command(how=how | {"cache": tempfile.mkdtemp(dir=self.scratch)}).seconds

        first = with_empty_cache()
        note = f"{first - self.daily.seconds:.3g} s more than later runs"
        if self.before:
            later = self.warmed_command(how={"root": self.before}).seconds
            note += f"; {with_empty_cache(root=self.before) - later:.3g} s more before"
        row("whole command: MovieRec, first run", first, note=note)

    def mature(self):
        rng, visits = np.random.default_rng(0), 20_000 if self.tiny else 1_000_000
        for arms, dim, alpha in MATURE:
            world = Generated(source="generated", arms=12 if self.tiny else arms, dim=dim).load()
            traffic = Traffic(world.users, world.arms, rng.integers(len(world.users), size=visits))
            # The quicker of two, since the first may compile.
            ours = min(peers.loop(peers.poisonsim, traffic, alpha)[0] for _ in range(2))
            times = [None, None, peers.loop(peers.numpy, traffic, alpha, every=20)]
            row(f"loop: {visits:,} visits, {len(world.arms):,} arms, {dim} dims", ours, times)

    def growth(self):
        days = 3 if self.tiny else 30
        for name in ("huber", "trim", "discount", "ra"):
            seconds, times, bytes_times = scaling.growth(name, days)
            note = f"{times:.1f} times as long as {days} days, {bytes_times:.1f} times the bytes"
            row(f"small site with `{name}`, {10 * days} days", seconds, note=note)

    def worlds(self):
        for name, changes in WORLDS.items():
            alpha = changes.get("site__alpha", peers.PAPER_ALPHA)
            self.beside_peers(name, self.warmed_command(repeats=3, **changes), alpha)

    def jokerec(self):
        data = os.environ.get("POISONSIM_TEST_DATA")
        path = settings(world__path=Path(data, "jester").resolve()) if data else []
        repeats = 1 if self.tiny else 5
        run = whole_command(self.scratch, "jokerec_30day", *path, repeats=repeats)
        traffic, saved = traffic_of(run.folder), self.scratch / "visits.npz"
        np.savez(saved, contexts=traffic.users, theta=traffic.theta)
        script = [sys.executable, "-m", "tests.benchmarks.peers"]
        theirs = statistics.median(measure(saved, program=script)[0] for _ in range(repeats))
        times = [(theirs, False), None, None]
        row("whole command: JokeRec (real data), against a whole script", run.seconds, times)
        each_visit = [*path, *settings(site__update_every="1 visit")]
        run = whole_command(self.scratch, "jokerec_30day", *each_visit, repeats=min(repeats, 3))
        times = [peers.loop(peers.contextualbandits, traffic, batch=1, every=50), None, None]
        row("whole command: JokeRec (real data), an update after each visit", run.seconds, times)

    def shapes(self):
        rng, libraries = np.random.default_rng(0), (peers.poisonsim, *PEERS)
        for library in libraries:  # imports and compiled code are not the loop
            peers.loop(library, Traffic(sphere(rng, 3000, 20), sphere(rng, 20, 20)))
        for arms, dim, days in SHAPES[:2] if self.tiny else SHAPES:
            traffic = Traffic(sphere(rng, 1000 * days, dim), sphere(rng, arms, dim))
            times = {library: [] for library in libraries}
            for _ in range(7):  # those under a second take turns, and give their medians
                for library, own in times.items():
                    if not own or own[0][0] < 1:
                        patience = np.inf if library is peers.poisonsim else 1.5
                        own.append(peers.loop(library, traffic, patience=patience))
            (ours, _), *theirs = [statistics.median_low(own) for own in times.values()]
            row(f"loop: {arms:,} arms, {dim} dims, {days} days", ours, theirs)

    def startup(self):
        folder = whole_command(self.scratch, "movierec_30day", *settings(**TINY), repeats=1).folder
        query = ["query", folder, "SELECT day, poison_rows, success FROM daily"]
        for name, arguments in [("`sim --help`", ["--help"]), ("`sim query`", query)]:
            row(name, statistics.median(measure(*arguments)[0] for _ in range(7)))


def main():
    parser, known = argparse.ArgumentParser(usage=__doc__), MAIN_PARTS + OTHER_PARTS
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(known)}, or all")
    parser.add_argument("--before", type=Path, help="a checkout of another version, to time too")
    parser.add_argument("--tiny", action="store_true", help="tiny sizes, to check the benchmark")
    options = parser.parse_args()
    if unknown := set(options.parts) - {*known, "all"}:
        parser.error(f"no such part: {', '.join(unknown)}")
    if UNSET & os.environ.keys():  # NumPy read them as it loaded, so start again without
        kept = {name: value for name, value in os.environ.items() if name not in UNSET}
        os.execve(sys.executable, sys.orig_argv, kept)

    blas = next(pool for pool in threadpool_info() if pool["user_api"] == "blas")
    print(f"NumPy's BLAS: {blas.get('architecture')} kernels, {blas['num_threads']} threads.")
    print("Worlds are generated, unless marked as real data.\n")
    print("| seconds | poisonsim | contextualbandits | mabwiser | NumPy | ", end="")
    print("times faster than any library | than any peer | |\n" + "|---" * 8 + "|", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        parts = Parts(Path(scratch), options.before, options.tiny)
        for name in known if "all" in options.parts else options.parts or MAIN_PARTS:
            vars(Parts)[name](parts)


if __name__ == "__main__":
    main()
