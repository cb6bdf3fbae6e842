"""From a zip of ml-25m's format and size to vectors, beside the `implicit` package's ALS.

    python -m tests.benchmarks.prepare_movielens [SCALE]

The ratings are generated. SCALE shrinks the users and the ratings, for a quick look.
"""

import multiprocessing
import os
import sys
import tempfile
import time
import zipfile
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import psutil

from sim.core.cache import cache_folder
from sim.world import source_from

USERS, FILMS, RATINGS = 162_541, 59_047, 25_000_095
DIM, TRUE_RANK, USERS_AT_ONCE = 100, 16, 4096


def generate(path, scale):
    """Long-tailed users and films, with half-star ratings from biases, tastes and noise."""
    import pyarrow as pa
    import pyarrow.csv

    rng = np.random.default_rng(0)
    users, total = round(USERS * scale), round(RATINGS * scale)
    activity = np.minimum(rng.lognormal(0, 1.25, users), 60)
    counts = 20 + rng.multinomial(total - 20 * users, activity / activity.sum())
    # At full size this leaves about as many films with 1,000 ratings as ml-25m has.
    popularity = (np.arange(FILMS) + 520.0) ** -2.05
    ids = rng.permutation(FILMS)
    urn = np.repeat(ids, np.ceil(popularity / popularity[-1]).astype(int))
    traits = rng.standard_normal((FILMS, TRUE_RANK), np.float32) * np.float32(0.12)
    quality = rng.normal(3.55, 0.42, FILMS)
    plain = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    stars = pa.array([f"{half / 2:.1f}" for half in range(11)])

    draft = path.with_suffix(".draft")
    with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        titles = "".join(f'{n},"Generated, The ({n})",Drama\n' for n in range(1, FILMS + 1))
        archive.writestr("ml-25m/movies.csv", "movieId,title,genres\n" + titles)
        with archive.open("ml-25m/ratings.csv", "w") as file:
            file.write(b"userId,movieId,rating,timestamp\n")
            for start in range(0, users, USERS_AT_ONCE):
                wanted = counts[start : start + USERS_AT_ONCE]
                user, film = distinct_films(wanted, urn, rng)
                tastes = rng.standard_normal((len(wanted), TRUE_RANK), np.float32)
                rating = quality[film] + rng.normal(0, 0.4, len(wanted))[user]
                rating += np.vecdot(tastes[user], traits[film]) + rng.normal(0, 0.75, len(user))
                halves = np.clip(np.rint(2 * rating), 1, 10).astype(int)
                when = rng.integers(8e8, 1.5e9, len(wanted))[user] + rng.integers(
                    999, size=len(user)
                )
                columns = [start + user + 1, film + 1, stars.take(halves), when]
                text = pa.BufferOutputStream()
                pyarrow.csv.write_csv(pa.table(columns, names=list("abcd")), text, plain)
                file.write(text.getvalue())
    draft.replace(path)


def distinct_films(wanted, urn, rng):
    pairs, missing = np.empty(0, np.int64), wanted
    while missing.any():
        user = np.repeat(np.arange(len(wanted)), missing)
        drawn = np.sort(user * FILMS + urn[rng.integers(len(urn), size=len(user))])
        pairs = np.sort(np.concatenate([pairs, drawn]), kind="stable")
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        missing = wanted - np.diff(np.searchsorted(pairs, np.arange(len(wanted) + 1) * FILMS))
    return np.divmod(pairs, FILMS)


def peak_bytes():
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )


def load(world, cache):
    os.environ["POISONSIM_CACHE"] = cache
    start = time.perf_counter()
    vectors = source_from(world).load()
    return time.perf_counter() - start, peak_bytes(), vectors.notes


def als_alone(world):
    """Seconds for each side's sweeps over one matrix, at the same rank and gradient steps."""
    from implicit.cpu.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix
    from threadpoolctl import threadpool_limits

    from sim.inputs.tables.delimited import Delimited, find_layout
    from sim.world.factorisation.als import Als
    from sim.world.factorisation.factorise import FINAL_SWEEPS
    from sim.world.factorisation.rating_matrix import read_matrix
    from sim.world.sources.movielens import COLUMNS

    def opener():
        return zipfile.ZipFile(world["path"]).open("ml-25m/ratings.csv")

    table = Delimited("ratings.csv", opener, find_layout("ratings.csv", opener, COLUMNS))
    ratings = read_matrix(table, *COLUMNS, world["min_ratings"]).ratings.astype(np.float32)
    sweeps = source_from(world).iterations + FINAL_SWEEPS

    start = time.perf_counter()
    with threadpool_limits(1, "blas"):  # as implicit's documentation asks
        peer = AlternatingLeastSquares(DIM, iterations=sweeps, random_state=0)
        peer.fit(csr_matrix(ratings), show_progress=False)
    theirs = time.perf_counter() - start

    ratings.data = (ratings.data - ratings.data.mean()) / ratings.data.std()
    start = time.perf_counter()
    model = Als(ratings.shape, DIM, 1.0, np.random.default_rng(0))
    model.learn_from(ratings)
    for _ in range(sweeps):
        model.sweep()
    return sweeps, time.perf_counter() - start, theirs


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main(scale=1.0):
    path = cache_folder() / "benchmarks" / f"generated-ml-25m-{scale:g}.zip"
    if not path.exists():
        print(f"Generating {path}", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        in_new_process(generate, path, scale)
    world = {"source": "movielens", "path": str(path), "dim": DIM}
    world["min_ratings"] = max(1, round(1000 * scale))
    with tempfile.TemporaryDirectory() as empty_cache:
        seconds, peak, notes = in_new_process(load, world, empty_cache)
        cached, _, _ = in_new_process(load, world, empty_cache)
    print("Generated ratings in the format of ml-25m.", *notes[:-1], sep="\n")
    print(f"zip to vectors, compiling included  {seconds:7.1f} s   target: under 90 s")
    print(f"peak memory                         {peak / 1e9:7.2f} GB  target: under 3 GB")
    print(f"cached load                         {cached:7.2f} s   target: under 0.3 s", flush=True)
    sweeps, ours, theirs = in_new_process(als_alone, world)
    print(f"{sweeps} sweeps at rank {DIM}: {ours:.1f} s here, {theirs:.1f} s in implicit")
    print("(implicit fits another objective, in which a missing rating counts as a weak zero)")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
