"""poisonsim beside other LinUCBs, all measured in this one run and all free to use every core.

python -m tests.benchmarks.speed [commands] [jokerec] [shapes] [startup]

JokeRec needs POISONSIM_TEST_DATA, or Jester in the cache. A time marked ~ is scaled up from
the first part of that peer's loop.
"""

import os
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np

import sim
from tests.benchmarks import peers
from tests.benchmarks.command import measure, settings
from tests.naive import sphere

PEERS = (peers.contextualbandits, peers.mabwiser, peers.numpy)
WORLDS = {
    "MovieRec": ({}, 10),
    "uniform on the sphere": ({"world__shape": "sphere"}, 4),
    "clustered users": ({"world__shape": "clusters"}, 4),
    "alpha = 0.25": ({"site__alpha": 0.25}, 4),
    "20,000 arms, 32 dims": ({"world__arms": 20_000, "world__dim": 32}, 4),
}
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


def whole_command(scratch, *arguments, repeats=5):
    """Median seconds and peak memory after a first run, which may compile; and its folder."""
    folders = [tempfile.mkdtemp(dir=scratch) for _ in range(repeats + 1)]
    seconds, memory = zip(
        *[measure("run", *arguments, "--out", f) for f in folders][1:], strict=True
    )
    return statistics.median(seconds), max(memory), folders[0]


def visits_of(folder):
    def vectors(sql):
        column = sim.query(folder, sql).column(0).combine_chunks()
        return column.flatten().to_numpy().reshape(len(column), -1).copy()

    contexts = vectors("SELECT context FROM visits JOIN users USING (user_id) ORDER BY visit")
    return contexts, vectors("SELECT theta FROM arms ORDER BY arm")


def row(name, ours, times, target, note=""):
    cells = [f"{'~' if scaled else ''}{seconds:.3g}" for seconds, scaled in times]
    ratio = min(seconds for seconds, _ in times) / ours
    print(
        f"| {name} | {ours:.3g} | {' | '.join(cells)} | {ratio:.1f} | {target} | {note} |",
        flush=True,
    )


def commands(scratch):
    for name, (changes, target) in WORLDS.items():
        arguments = ["movierec_30day", *settings(**changes)]
        _, memory, folder = whole_command(scratch, *arguments, repeats=1)
        visits, alpha = visits_of(folder), changes.get("site__alpha", peers.PAPER_ALPHA)
        # contextualbandits is quicker in its first days than later, so it is given time to finish.
        patiences, ours, times = [45, 4, 6 if changes else np.inf], [], []
        # Ours runs before each peer, since a shared machine's speed changes by the minute.
        for peer, patience in zip(PEERS, patiences, strict=True):
            ours.append(whole_command(scratch, *arguments, repeats=1 if changes else 3)[0])
            times.append(peers.loop(peer, *visits, alpha, patience=patience))
        median = statistics.median(ours)
        row(f"whole command: {name}, generated", median, times, target, f"{memory:.2f} GB")


def jokerec(scratch):
    data = os.environ.get("POISONSIM_TEST_DATA")
    scenario = [
        "jokerec_30day",
        *(settings(world__path=Path(data, "jester").resolve()) if data else []),
    ]
    ours, memory, folder = whole_command(scratch, *scenario)
    contexts, theta = visits_of(folder)
    np.savez(scratch / "visits.npz", contexts=contexts, theta=theta)
    script = [sys.executable, "-m", "tests.benchmarks.peers"]
    theirs = statistics.median(measure(scratch / "visits.npz", program=script)[0] for _ in range(5))
    print(f"| whole command: JokeRec, against a whole script | {ours:.3g} | {theirs:.3g} | | "
          f"| {theirs / ours:.1f} | 1 | {memory:.2f} GB |")  # fmt: skip
    each_visit = settings(site__update_every="1 visit")
    ours = whole_command(scratch, *scenario, *each_visit, repeats=3)[0]
    theirs = peers.loop(peers.contextualbandits, contexts, theta, batch=1, patience=5)[0]
    print(
        f"| whole command: JokeRec, 1 visit | {ours:.3g} | ~{theirs:.3g} | | "
        f"| {theirs / ours:.1f} | 20 | |"
    )


def loops(visits):
    """Each library's time. Those under a second take turns seven times, and give their medians."""
    times = {library: [] for library in (peers.poisonsim, *PEERS)}
    for _ in range(7):
        for library, own in times.items():
            if not own or own[0][0] < 1:
                patience = np.inf if library is peers.poisonsim else 1.5
                own.append(peers.loop(library, *visits, patience=patience))
    return [statistics.median_low(own) for own in times.values()]


def shapes(scratch):
    rng = np.random.default_rng(0)
    for library in (peers.poisonsim, *PEERS):  # imports and compiled code are not the loop
        peers.loop(library, sphere(rng, 3000, 20), sphere(rng, 20, 20))
    for arms, dim, days in SHAPES:
        visits = sphere(rng, 1000 * days, dim), sphere(rng, arms, dim)
        (ours, _), *times = loops(visits)
        row(f"loop: {arms:,} arms, {dim} dims, {days} days, generated", ours, times, 1)


def startup(scratch):
    small = settings(world__users=1000, world__arms=40, world__dim=10)
    folder = whole_command(scratch, "movierec_30day", *small, repeats=1)[2]
    query = ["query", folder, "SELECT day, poison_rows, success FROM daily"]
    for name, arguments, target in [("sim --help", ["--help"], 0.15), ("sim query", query, 0.5)]:
        seconds = statistics.median(measure(*arguments)[0] for _ in range(7))
        print(f"| `{name}` | {seconds:.2f} | | | | | under {target} s | |")


if __name__ == "__main__":
    print(
        "| seconds | poisonsim | contextualbandits | mabwiser | NumPy "
        "| times faster | target | memory |"
    )
    print("|---" * 8 + "|")
    for part in (commands, jokerec, shapes, startup):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))
