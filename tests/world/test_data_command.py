import json

from click.testing import CliRunner

import sim
from sim.cli import main

SCENARIO = 'days = 1\n[world]\nsource = "ratings"\npath = "mine.csv"\ndim = 4\n'


def data(*arguments):
    return CliRunner().invoke(main, ["data", *map(str, arguments)])


def downloaded():
    listed = json.loads(data("list", "--format", "json").stdout)
    return [row["name"] for row in listed if row["downloaded"]]


def test_a_failed_fetch_says_what_to_do():
    result = data("fetch", "ml-100k")
    assert result.exit_code == 2
    assert "404" in result.stderr and "sim data fetch ml-100k --from" in result.stderr
    assert downloaded() == []


def test_fetch_from_a_folder(real_data, mirror):
    assert data("fetch", "jester", "--from", real_data / "jester").exit_code == 0
    assert downloaded() == ["jester"]
    assert not mirror.asked


def test_prepare_then_run_on_own_ratings(tmp_path, rows):
    lines = [f"0{user},film {item},{rating}" for user, item, rating in rows]
    (tmp_path / "mine.csv").write_text("\n".join(["user,item,rating", *lines]))
    (scenario := tmp_path / "mine.toml").write_text(SCENARIO)
    first, second = (data("prepare", scenario, "--set", "world.dim=5") for _ in range(2))
    assert first.stdout.startswith("ratings (mine.csv): 60 users, 30 arms, 5 dimensions\n")
    assert "Held-out RMSE" in first.stdout
    assert (second.stdout, second.stderr) == (first.stdout, "")

    folder = sim.run(scenario, tmp_path / "out")
    users = sim.query(folder, "select user_key from users")["user_key"].to_pylist()
    arms = sim.query(folder, "select arm_key from arms")["arm_key"].to_pylist()
    assert set(users) == {f"0{user}" for user, _, _ in rows}
    assert set(arms) == {f"film {item}" for _, item, _ in rows}
