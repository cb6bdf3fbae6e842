from hashlib import sha256

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.text import Text

import sim
from sim.cli import main
from sim.report import figures
from sim.studies.paper import worlds as paper_worlds
from sim.world.sources.datasets import DATASETS


@pytest.fixture(autouse=True)
def small_and_offline(tmp_path, monkeypatch):
    monkeypatch.setenv("POISONSIM_CACHE", str(tmp_path / "cache"))
    download = "sim.world.sources.download.download"
    monkeypatch.setattr(download, lambda _: pytest.fail("asked for a data set"))
    for world in (paper_worlds.GENERATED_MOVIEREC, paper_worlds.GENERATED_JOKEREC):
        for key, size in {"users": 100, "arms": 12, "dim": 4}.items():
            monkeypatch.setitem(world, key, size)


@pytest.fixture
def drawn(monkeypatch):
    """The figures by number, kept in place of being saved."""
    kept = {}
    monkeypatch.setattr(figures, "save", lambda figure, _, number: kept.update({number: figure}))
    return kept


def words_on(figure):
    return " ".join(text.get_text() for text in figure.findobj(Text))


def reproduce(*arguments):
    return CliRunner().invoke(main, ["reproduce", *map(str, arguments)])


def test_the_command_prints_stores_and_draws(tmp_path):
    out = tmp_path / "it's [ä] *"
    result = reproduce("--out", out, "--trials", 5, "--only", "synthetic")
    assert result.exit_code == 0, result.output
    rows = sim.query(out, "FROM trials WHERE method = 'oca' AND NOT target_only").to_pydict()
    assert sorted(rows["trial"]) == [0, 1, 2, 3, 4]
    line = next(line for line in result.stdout.splitlines() if line.startswith("OCA"))
    assert f"{sum(rows['cost_ratio_all_arms']) / 5:.1%} [" in line
    assert " 17.1% " in line
    assert sorted(file.name for file in out.glob("figure*")) == [
        f"figure{number}.{kind}" for number in (6, 7, 8) for kind in ("pdf", "png")
    ]
    assert b"/Type3" not in (out / "figure6.pdf").read_bytes()
    assert sim.query(out, "SELECT status FROM runs").to_pylist() == [{"status": "complete"}]


def test_figures_show_the_logs_and_say_that_the_world_is_generated(tmp_path, drawn):
    out = sim.reproduce(tmp_path / "out", trials=1)
    assert sorted(drawn) == [6, 7, 8, 9, 10]
    assert all("generated" in words_on(figure).lower() for figure in drawn.values())
    costs = """SELECT cost_ratio FROM attacks JOIN runs USING (run_id)
        WHERE folder = 'jokerec-oca' ORDER BY day"""
    line = drawn[10].axes[1].lines[1]
    assert line.get_label() == "OCA on JokeRec"
    assert list(line.get_xdata()) == list(range(31, 61))
    assert list(line.get_ydata()) == sim.query(out, costs)["cost_ratio"].to_pylist()
    assert "MovieRec's world is generated" in (out / "tables.txt").read_text()


def test_real_data_is_used_where_it_is_given(tmp_path, drawn, real_data):
    sim.reproduce(tmp_path / "out", trials=2, jester=real_data / "jester")
    assert "JokeRec's world is jester" in words_on(drawn[10])
    assert "MovieRec's world is generated" in words_on(drawn[10])


def test_a_seed_fixes_each_trial_however_many_there_are(tmp_path, drawn):
    def first_two(name, **choices):
        out = sim.reproduce(tmp_path / name, only="synthetic", **choices)
        return sim.query(out, "SELECT * EXCLUDE run_id FROM trials WHERE trial < 2 ORDER BY ALL")

    assert first_two("a", trials=2) == first_two("b", trials=3) != first_two("c", trials=2, seed=2)


def test_cached_data_is_chosen_with_a_threshold_that_suits_it(tmp_path, monkeypatch):
    def chosen(path=None, min_ratings=None):
        world = paper_worlds.movierec_world(path, min_ratings)
        return world.get("name"), world.get("min_ratings")

    def cache(name):
        DATASETS[name].folder.mkdir(parents=True)
        for file in DATASETS[name].files:
            (DATASETS[name].folder / file).touch()
            monkeypatch.setitem(DATASETS[name].files, file, sha256().hexdigest())

    assert chosen() == (None, None)
    cache("ml-100k")
    assert chosen() == ("ml-100k", 20)
    cache("ml-25m")
    assert chosen() == ("ml-25m", 1000)
    assert chosen(tmp_path / "ml-1m" / "ratings.dat") == ("ml-1m", 20)
    assert chosen(tmp_path / "mine.csv", 5)[1] == 5
    assert paper_worlds.jokerec_world(None)["source"] == "generated"
    cache("jester")
    assert paper_worlds.jokerec_world(None)["source"] == "jester"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--trials", 0], "trials"),
        (["--trials", 10**9], "1000000"),
        (["--seed", -1], "seed"),
        (["--jester", "nowhere"], "nowhere does not exist"),
        (["--movielens", "ratings.csv"], "--min-ratings"),
    ],
)
def test_bad_input_is_refused_before_a_folder_is_made(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ratings.csv").write_text("userId,movieId,rating\n1,1,4\n2,1,3\n")
    result = reproduce(*arguments)
    assert (result.exit_code, cause in result.stderr) == (2, True), result.output
    assert not (tmp_path / "runs").exists()


def test_numpy_numbers_serve_as_settings(tmp_path, drawn):
    sim.reproduce(tmp_path / "out", trials=np.int64(2), seed=np.int64(3), only="synthetic")
    assert sim.query(tmp_path / "out", "SELECT seed FROM runs").to_pylist() == [{"seed": 3}]


def test_a_folder_with_files_is_left_alone(tmp_path):
    (tmp_path / "figure6.png").write_text("mine")
    assert reproduce("--out", tmp_path).exit_code == 2
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
