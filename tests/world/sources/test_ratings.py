import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sim.core.errors import InputError
from sim.inputs.tables import open_table
from sim.world import source_from
from sim.world.factorisation.rating_matrix import read_matrix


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
