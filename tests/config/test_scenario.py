import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sim.attacks import ATTACKS
from sim.config.scenario import load_scenario
from sim.config.scenario_file import shipped_scenarios
from sim.core.errors import InputError
from sim.defenses import DEFENSES
from sim.world import SOURCES

MINIMAL = '[world]\nsource = "generated"\n'


@pytest.mark.parametrize("name", ["movierec_30day", "jokerec_30day", "movierec_ml25m"])
def test_resolved_settings_load_as_themselves(name):
    resolved = json.loads(json.dumps(load_scenario(name).resolved()))
    assert load_scenario(resolved).resolved() == resolved


def test_defaults_are_the_papers():
    scenario = load_scenario({"world": {"source": "generated"}})
    assert (scenario.days, scenario.site.visits_per_day, scenario.method) == (60, 1000, None)
    assert (scenario.world.users, scenario.world.arms, scenario.world.dim) == (162_539, 3794, 100)


def test_set_reads_toml_bare_text_and_list_positions():
    overrides = ["site.alpha = 1", "site.update_every=500 visits", "attack.targets=[{arm=1}]"]
    overrides += ["attack.targets.0.user=4", "defenses.0.kind=residual", "defenses.1.kind=huber"]
    scenario = load_scenario("movierec_30day", overrides)
    assert (scenario.site.alpha, scenario.site.period) == (1.0, (500, "visits"))
    assert (scenario.attack.targets[0].arm, scenario.attack.targets[0].user) == (1, 4)
    assert [defense.name for defense in scenario.defenses] == ["residual", "huber"]


def test_paths_start_from_the_file_or_from_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "é [1]").mkdir()
    (file := tmp_path / "é [1]" / "s.toml").write_text('[world]\nsource="vectors"\npath="v.npz"')
    assert load_scenario(file).world.path == file.with_name("v.npz")
    assert load_scenario(file, ["world.path=2024"]).world.path == tmp_path / "2024"


def test_a_file_saved_on_windows(tmp_path):
    (file := tmp_path / "s.toml").write_text("seed = 5\n" + MINIMAL, "utf-8-sig", newline="\r\n")
    assert load_scenario(file).seed == 5


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("sed=1", "Unknown setting sed. Did you mean 'seed'"),
        ("site.visits_per_dy=1", "Did you mean 'visits_per_day'"),
        ("attack.margn=1", "Did you mean 'margin'"),
        ("attack.method=ocaa", "Did you mean 'oca'"),
        ("world.source=jestr", "Did you mean 'jester'"),
        ("days=ten", "days should be a valid integer, not 'ten'"),
        ("days=true", "days should be a valid integer"),
        ("days=0", "days should be greater than or equal to 1"),
        ("days=30", "no attack would happen"),
        ("site=3", "site must be a table"),
        ("site.alpha=nan", "site.alpha should be"),
        ("site.alpha=big", 'give a number or "oful"'),
        ("site.update_every=daily", 'write it like "6h"'),
        ("site.update_every=0 visits", "whole number of visits"),
        ("site.update_every=0h", "too short"),
        ("attack.first_day=10", "attack.lookback_days"),
        ("attack.last_day=5", "after attack.last_day"),
        ("attack.targets=[]", 'give "paper", "random" or'),
        ("attack.targets=[{user=1}]", r"targets\[0\].arm is required"),
        ("world.arms=1000001", "less than or equal to 1000000"),
        ("world.dim=2049", "less than or equal to 2048"),
        ("defenses.1.kind=residual", "that list has"),
        ("defenses=[{}]", "defenses.0.kind is required"),
        ("days.x=1", "'days' is not a table"),
        ("days", "KEY=VALUE"),
        ("a." * 5000 + "a=1", "nested over 20 levels"),
    ],
    ids=lambda text: text[:30],
)
def test_a_wrong_setting_is_named(override, message):
    with pytest.raises(InputError, match=message):
        load_scenario("movierec_30day", [override])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "world.source is required"),
        (b"days = \n", "line 1"),
        (MINIMAL.encode("utf-16"), "not UTF-8"),
        (b"#" * (1 << 20) + b"\n", "over 1 MiB"),
        (b"[" + b"a." * 900 + b"a]", "nested over 20 levels"),
        (f"days = 100000\n{MINIMAL}[site]\nvisits_per_day = 1000000".encode(), "the limit is"),
        (f"{MINIMAL}[attack]\nfirst_day = 40".encode(), "attack.method is required"),
    ],
    ids=range(7),
)
def test_a_wrong_file_is_named(tmp_path, content, message):
    (tmp_path / "s.toml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_scenario(tmp_path / "s.toml")


def dotted(table, prefix=""):
    for key, value in table.items() if isinstance(table, dict) else enumerate(table):
        yield f"{prefix}{key}"
        if isinstance(value, dict | list):
            yield from dotted(value, f"{prefix}{key}.")


BASE = load_scenario("movierec_30day", ["defenses.0.kind=residual"]).resolved()
KEYS = [*dotted(BASE), "world.path", "attack.path", "attack.lead_days", "sweep", "sweep.seed"]
WORDS = [*ATTACKS, *DEFENSES, *SOURCES, "none", "oful", "stale", "1 visit", "~nobody/x", "a\0.py:A"]
# A name with a colon would import whichever module it happened to spell.
texts = st.sampled_from(WORDS) | st.text(st.characters(exclude_characters=":"), max_size=12)
keys = st.sampled_from(KEYS) | st.lists(st.sampled_from([*KEYS, "0", ""]) | texts).map(".".join)
names = st.sampled_from(["arm", "user", "context", "kind", "method", "source", "path"]) | texts
values = st.recursive(
    texts | st.booleans() | st.integers() | st.integers(0, 70) | st.floats() | st.dates(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
    max_leaves=5,
)


def loads_or_explains(scenario, overrides=()):
    try:
        loaded = load_scenario(scenario, overrides)
    except InputError as error:
        assert str(error)
    else:
        json.dumps(loaded.resolved(), allow_nan=False)


@settings(max_examples=400)
@given(st.dictionaries(keys, values, min_size=1, max_size=2))
def test_any_value_gives_a_scenario_or_a_message(overrides):
    loads_or_explains(BASE, overrides)


@settings(max_examples=300)
@given(keys, texts | values.map(lambda value: json.dumps(value, default=str).replace('":', '"=')))
@example("days", "0x" + "f" * 5000)
@example("days", "[" * 5000)
def test_any_set_gives_a_scenario_or_a_message(key, value):
    loads_or_explains(BASE, [f"{key}={value}"])


@settings(max_examples=200)
@given(st.lists(st.tuples(st.integers(0, 800), st.integers(0, 30), st.binary(max_size=3))))
def test_any_file_gives_a_scenario_or_a_message(tmp_path_factory, edits):
    content = bytearray(shipped_scenarios()["movierec_30day"].read_bytes())
    for start, length, new in edits:
        content[start : start + length] = new
    (file := tmp_path_factory.getbasetemp() / "edited.toml").write_bytes(content)
    loads_or_explains(file)


@pytest.mark.parametrize("name", ["", ".", "~nobody-at-all/x", "a" * 5000, "a\0"], ids=range(5))
def test_any_name_gives_a_message(name):
    with pytest.raises(InputError):
        load_scenario(name)
