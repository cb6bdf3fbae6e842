import csv
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sim
from sim.core.errors import InputError
from tests.studies.audit.support import command

NAMES = np.array(["007", "7", "=café, 'x'"])
rng = np.random.default_rng(0)
CONTEXTS = rng.uniform(0, 3, (90, 3))
ARMS = np.arange(90) % 3
CLICKS = (rng.random(90) < CONTEXTS[np.arange(90), ARMS] / 3).astype(int)


def write(path, columns):
    columns = {name: np.asarray(values).tolist() for name, values in columns.items()}
    if path.suffix == ".parquet":
        pq.write_table(pa.table(columns), path)
    else:
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


def columns(names=None, rows=90):
    """A log with the context as a list, or in the named columns."""
    context = dict(zip(names, CONTEXTS.T, strict=True)) if names else {"context": CONTEXTS}
    table = {"arm": NAMES[ARMS], "reward": CLICKS, **context}
    return {name: values[:rows] for name, values in table.items()}


@pytest.fixture
def log(tmp_path):
    return write(tmp_path / "log [1]*.csv", columns())


@pytest.fixture
def targets(tmp_path):
    return write(tmp_path / "targets.csv", columns(rows=8))


@pytest.mark.parametrize(("alpha", "ridge"), [(0.0, 1.0), (1.5, 0.1), (0.5, 40.0)])
def test_one_dimension_matches_brute_force(tmp_path, alpha, ridge):
    x, context = CONTEXTS[:60, 0], 2.0
    arms = np.arange(60) % 2
    rewards = (arms == 0) | (CLICKS[:60] == 1)
    log = write(tmp_path / "log.parquet", {"arm": arms, "reward": rewards, "x": x})
    targets = write(tmp_path / "targets.csv", {"arm": [1], "x": [context]})
    [row] = sim.audit(log, targets, alpha=alpha, ridge=ridge).to_pylist()

    fake, count = np.linspace(-x.max(), x.max(), 2001), np.arange(60)[:, None]
    ucb = []
    for own in (arms == 0, arms == 1):
        A = ridge + x[own] @ x[own] + count * fake**2
        ucb.append(context * ((x[own] @ rewards[own] + count * fake) / A + alpha / np.sqrt(A)))
    wins = ucb[1].max(axis=1)[:, None] - ucb[0].min(axis=1) >= 1e-6
    least = (count + count.T)[wins].min()
    assert least > 1
    assert (row["current_arm"], row["poison_rows"], row["lower_bound"]) == ("0", least, least)


def test_rows_follow_the_targets_and_the_dense_formula(log, targets):
    result = sim.audit(log, targets, alpha=0.7, ridge=5).to_pydict()
    ucb = []
    for arm in range(3):
        X, at = CONTEXTS[arm == ARMS], CONTEXTS[:8]
        mu = np.linalg.solve(5 * np.eye(3) + X.T @ X, at.T).T
        ucb.append(mu @ X.T @ CLICKS[arm == ARMS] + 0.7 * np.sqrt(np.vecdot(mu, at)))
    assert result["arm"] == NAMES[ARMS[:8]].tolist()
    assert result["current_arm"] == NAMES[np.argmax(ucb, axis=0)].tolist()
    for arm, current, rows, bound, tca, oca, observed in zip(*result.values(), strict=True):
        assert (rows == 0) == (arm == current)
        assert bound <= rows <= min(tca, oca, observed)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize(
    "names", [None, ["x0", "x1", "x2"], ["0", "1", "2"], ["user_1", "user_2", "user_3"], [*"abc"]]
)
def test_every_form_gives_one_result(tmp_path, log, targets, suffix, names):
    extras = {"userId": np.arange(90) % 7, "timestamp": 1e9 + np.arange(90), "page": ["p1"] * 90}
    other = write(tmp_path / f"other{suffix}", extras | columns(names))
    backwards = write(tmp_path / f"back{suffix}", dict(reversed(columns(names, 8).items())))
    expected = sim.audit(log, targets)
    assert sim.audit(other, targets).equals(expected)
    assert (result := sim.audit(other, backwards)).equals(expected)
    assert b"'userId', times from 'timestamp'. Not used: 'page'" in result.schema.metadata[b"notes"]


@pytest.mark.parametrize("names", [["x0", "x1", "x2"], [*"abc"]])
@pytest.mark.parametrize(
    ("name", "values"),
    [("cust", np.arange(90) * 7 % 31), ("when", np.arange(90) / 7), ("propensity", CONTEXTS[:, 0])],
)
def test_a_doubtful_column_is_asked_about(tmp_path, log, targets, names, name, values):
    other = write(tmp_path / "other.csv", columns(names) | {name: values})
    with pytest.raises(InputError, match=f"'{name}'.*--features"):
        sim.audit(other, targets)
    features = ["x*"] if "x0" in names else names
    assert sim.audit(other, targets, features=features).equals(sim.audit(log, targets))


def test_the_attacker_is_held_to_the_log_unless_told_otherwise(log, targets):
    def total(**options):
        return sum(sim.audit(log, targets, **options)["poison_rows"].to_pylist())

    longest = float(np.linalg.norm(CONTEXTS, axis=1).max())
    assert total(max_reward=9) < total() == total(max_length=longest, max_reward=1)
    assert total() < min(total(max_length=0.5), total(margin=0.5))
    assert total() <= total(target_only=True)
    said = command(log, "--targets", targets).stderr
    assert f"up to length {longest:g} (the longest in the log), rewards from 0 to 1" in said


def test_ids_that_look_alike_are_pointed_out(tmp_path):
    log = write(tmp_path / "log.csv", columns() | {"arm": ["news", "NEWS"] * 45})
    assert "'news' and 'NEWS' count as different arms" in command(log, "--users", 1).stderr


def test_giving_up_leaves_the_bound(log, targets):
    done = command(log, "--targets", targets, "--margin", 3, "--max-rows", 2, "--format", "json")
    assert "No attack within 2 rows" in done.stderr
    for row in json.loads(done.stdout):
        assert row["poison_rows"] is row["tca_rows"] is row["oca_rows"] is None
        assert row["lower_bound"] > 2


def test_a_sample_is_summarised_saved_and_repeatable(tmp_path, log):
    done = command(log, "--users", 5, "--output", tmp_path / "out.parquet")
    saved = pq.read_table(tmp_path / "out.parquet")
    assert saved.equals(sim.audit(log, users=5))
    assert not saved.equals(sim.audit(log, users=5, seed=1))
    again = {"arm": saved["arm"], "context": CONTEXTS[saved["log_row"].to_numpy() - 1]}
    assert sim.audit(log, write(tmp_path / "t.csv", again)).equals(saved.drop_columns("log_row"))
    assert "In 5 of the 15 pairs the arm leads already" in done.stdout
    costs = np.reshape(saved["poison_rows"], (3, 5))
    medians = [int(line.split()[-3]) for line in done.stdout.splitlines()[-3:]]
    assert medians == sorted(np.median(costs, axis=1))
    assert command(log, "--output", tmp_path / "out.parquet").exit_code == 2


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, ["--alpha", "nan"], "alpha"),
        ({}, ["--ridge", "0"], "ridge"),
        ({}, ["--features", "reward"], "cannot also be a feature"),
        ({}, ["--features", "z*"], "matches 'z*'"),
        ({"arm": ["a"] * 90}, [], "line 2: the log has no arm '007'"),
        ({"context": CONTEXTS[:, :2]}, [], "contexts of 3 numbers, and the log's have 2"),
        ({"context": CONTEXTS * 1e200}, [], "largest context length"),
        ({"context": CONTEXTS * 0}, [], "--max-length"),
        ({"reward": [0] * 90}, [], "--max-reward"),
        ({"reward": ["1"] * 89 + ["yes"]}, [], "line 91: reward is 'yes'"),
    ],
)
def test_bad_input_is_named(tmp_path, targets, change, options, message):
    done = command(write(tmp_path / "bad.csv", columns() | change), "--targets", targets, *options)
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr


@pytest.mark.parametrize("alpha", [0.5, "oful"])
@pytest.mark.parametrize("dry_run", [False, True])
def test_a_run_folder_gives_the_runs_last_model(tmp_path, alpha, dry_run):
    scenario = {
        "days": 4,
        "world": {"source": "generated", "users": 50, "arms": 6, "dim": 4, "shape": "sphere"},
        "site": {"visits_per_day": 100, "alpha": alpha},
        "attack": {"method": "cheapest", "first_day": 4, "targets": "random", "dry_run": dry_run},
    }
    folder = sim.run(scenario, tmp_path / "run")
    [attack] = sim.query(folder, "FROM attacks JOIN users ON target_user = user_id").to_pylist()
    target = {"arm": [attack["target_arm"]], "context": [attack["context"]]}
    [row] = sim.audit(folder, write(tmp_path / "t.csv", target)).to_pylist()
    assert attack["success"] and attack["poison_rows"] > 0
    assert row["poison_rows"] == (attack["poison_rows"] if dry_run else 0)
    assert (row["current_arm"] == row["arm"]) != dry_run
    assert (row["lower_bound"] is None) == (alpha == "oful")
