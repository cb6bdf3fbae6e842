from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sim
from sim.core.errors import InputError
from sim.inputs.tables import open_table
from sim.world import source_from
from sim.world.factorisation.rating_matrix import read_matrix
from sim.world.sources.prepared import prepared


@pytest.fixture
def load(tmp_path):
    def saved_and_loaded(rows, header="user,item,rating", **settings):
        path = tmp_path / "mine.csv"
        path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
        return source_from({"source": "ratings", "path": path, "dim": 4, **settings}).load()

    return saved_and_loaded


def same(first, second):
    return np.allclose(first.users @ first.arms.T, second.users @ second.arms.T, atol=1e-4)


def test_vectors_follow_the_ratings_under_the_users_own_ids(load, rows):
    vectors = load(rows)
    assert np.allclose(np.linalg.norm(vectors.users, axis=1), 1)
    rewards = [
        vectors.users[vectors.user_keys.index(user)] @ vectors.arms[vectors.arm_keys.index(item)]
        for user, item, _ in rows
    ]
    assert np.corrcoef(rewards, [rating for *_, rating in rows])[0, 1] > 0.8
    assert vectors.name == "ratings (mine.csv)"


def test_names_order_scale_and_format_do_not_matter(load, rows, tmp_path):
    clean = load(rows)
    assert same(clean, load(rows[::-1], header="Customer ID,PRODUCT_ID,Stars"))
    assert same(clean, load(rows, "a,b,c", user_column="A", item_column="b", rating_column="c"))
    assert same(clean, load([(user, item, 4 * rating - 30) for user, item, rating in rows]))

    users, items, ratings = zip(*rows, strict=True)
    table = pa.table({"rating": ratings, "userId": list(map(int, users)), "movieId": items})
    pq.write_table(table, tmp_path / "mine.parquet")
    lines = [f" {user} ;{item};{rating};x".replace(".", ",") for user, item, rating in rows]
    saved = "\r\n".join(["\ufeffMy ratings;;;", "", "User;Item;Rating;Note", *lines, ";;;"])
    (tmp_path / "saved.csv").write_bytes(saved.encode())
    for name in ("mine.parquet", "saved.csv"):
        assert same(
            clean, source_from({"source": "ratings", "path": tmp_path / name, "dim": 4}).load()
        )


def test_every_row_is_accounted_for(tmp_path):
    lines = "u,i,r 7,a,1 007,a,0 7,a,4 7,b,-2 007,b,3 8,b, 8,a,NA 9,c,5 9,c,5"
    (tmp_path / "r.csv").write_text(lines.replace(" ", "\n"))
    matrix = read_matrix(open_table(tmp_path / "r.csv", "uir"), "u", "i", "r", min_ratings=2)
    assert (matrix.user_keys, matrix.item_keys) == (["7", "007"], ["a", "b"])
    assert matrix.ratings.toarray().tolist() == [[2.5, -2], [0, 3]]
    assert matrix.notes == [
        "Kept 4 ratings, 2 of 4 users and 2 of 3 items.",
        "Of 9 rows: 2 blank (skipped), 2 repeated (averaged), "
        "1 of items below min_ratings = 2 (left out).",
        "Ratings from -2 to 3 become rewards of -1 to +1; 0 fell outside.",
    ]


def test_ids_that_differ_only_in_case_stay_apart_with_a_warning(load, rows):
    vectors = load([*rows, ("1", "Up", 2), ("1", "UP", 3)])
    assert vectors.arm_keys[-2:] == ["UP", "Up"]
    assert "'UP' and 'Up' count as different items" in " ".join(vectors.notes)


def test_ratings_without_a_pattern_get_a_warning(load, rows):
    noise = np.random.default_rng(0).normal(size=len(rows))
    shuffled = [(user, item, value) for (user, item, _), value in zip(rows, noise, strict=True)]
    assert "no better than item means" in load(shuffled, regularisation=0.01).notes[-1]
    assert "Warning" not in load(rows).notes[-1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dim": 31}, "60 users and 30 items are left.* rank of at most 30"),
        ({"min_ratings": 99}, "No item .* has 99 ratings"),
        ({"header": "who,item,rating"}, "no 'user' column.*'who'.* world.user_column"),
        ({"header": "user,user_id,rating"}, "more than one user column"),
        ({"header": "u1,i1,5.0"}, "no header, set world.columns"),
        (
            {
                "header": "u1,i1,5.0",
                "user_column": "u1",
                "item_column": "i1",
                "rating_column": "5.0",
            },
            "is a rating, not a name",
        ),
        ({"rating_range": [5, 1]}, "lowest and the highest"),
        ({"item_column": "user"}, "three different columns"),
        ({"header": "user,item,rating\n1,1,great"}, "line 2: rating is 'great'"),
        ({"header": "user,item,rating\n1,1,\n1,1,1e308"}, "line 3: rating is too large"),
    ],
)
def test_refusals(load, rows, settings, message):
    with pytest.raises(InputError, match=message):
        load(rows, **settings)


@pytest.mark.parametrize(("rating", "message"), [(1, "Every rating is 1"), ("", "is blank")])
def test_nothing_to_learn(load, rows, rating, message):
    with pytest.raises(InputError, match=message):
        load([(user, item, rating) for user, item, _ in rows])


def rewards(vectors):
    return vectors.users @ vectors.arms.T


def test_one_typo_leaves_the_world_nearly_as_it_was(load):
    two_camps = [
        (user, item, 1 + 4 * ((user + item) % 2)) for user in range(20) for item in range(6)
    ]
    typo = load([(0, 0, 15), *two_camps[1:]], dim=3)
    assert np.abs(rewards(typo) - rewards(load(two_camps, dim=3))).mean() < 0.05
    assert "from 1 to 5 become rewards of -1 to +1; 1 fell outside" in " ".join(typo.notes)


def test_an_item_that_all_rate_at_mid_scale_is_left_out_and_counted(load, rows):
    vectors = load([*rows, *((user, "dull", 2.75) for user in range(1, 61))])
    assert vectors.arm_keys == load(rows).arm_keys
    assert "0 of the users and 1 of the items" in vectors.notes[-1]


def test_the_mean_reward_stands_beside_the_datas(load, rows):
    vectors = load(rows)
    simulated = np.mean([rewards(vectors)[int(user) - 1, int(item) - 1] for user, item, _ in rows])
    real = np.mean([(rating - 2.75) / 2.25 for *_, rating in rows])
    assert f"{simulated:.2f} simulated (with linear rewards), {real:.2f} in" in str(vectors.notes)


def test_zeros_and_ones_give_a_click_site_at_their_own_rate(tmp_path):
    users, items = np.indices((300, 20)).reshape(2, -1)
    clicks = np.random.default_rng(0).random(6000) < 0.01
    table = pa.table({"user": users, "item": items, "rating": clicks})
    site = {"policy": "greedy", "epsilon": 1.0, "visits_per_day": 20_000}
    scenario = {"days": 1, "world": {"source": "ratings", "path": table, "dim": 3}, "site": site}
    sql = "SELECT avg(expected_reward) AS rate, list(DISTINCT reward) AS seen FROM visits"
    [found] = sim.query(sim.run(scenario, tmp_path / "run"), sql).to_pylist()
    assert set(found["seen"]) == {0, 1}
    assert found["rate"] == pytest.approx(clicks.mean(), rel=0.1)


@pytest.mark.parametrize("stray", [[], [("1", "31", 50)]])
def test_what_version_0_1_prepared_stands_only_if_the_ratings_were_clean(
    load, rows, tmp_path, stray
):
    fresh = load([*rows, *stray], iterations=11)
    stored = replace(fresh, users=-fresh.users, scale_checked=False)
    settings = {"source": "ratings", "seed": 0, "min_ratings": 1, "dim": 4, "iterations": 12}
    settings |= {"regularisation": 1.0, **{f"{x}_column": None for x in ("user", "item", "rating")}}
    prepared([tmp_path / "mine.csv"], settings, lambda: stored)
    assert np.array_equal(load([*rows, *stray]).users, stored.users) == (not stray)


def test_a_warning_calls_an_arm_by_its_own_id(rows, tmp_path, caplog):
    table = pa.table(dict(zip(["user", "item", "rating"], zip(*rows, strict=True), strict=True)))
    attack = {"method": "dilation", "first_day": 1, "targets": [{"arm": "8"}]}
    world = {"source": "ratings", "path": table, "dim": 4}
    sim.run({"days": 1, "world": world, "attack": attack}, tmp_path / "run")
    assert "dilation on arm 8:" in caplog.text
