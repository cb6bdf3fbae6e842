"""poisonsim as a guest in somebody's Python program."""

import json
import logging
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import structlog
from threadpoolctl import threadpool_info, threadpool_limits

from sim.config.scenario import load_scenario
from sim.config.scenario_file import read_scenario
from sim.live.run import run
from sim.studies.sweep.grid import read_grid
from tests.small import SMALL, run_small


def test_overlapping_runs_leave_blas_as_they_found_it(tmp_path):
    scenario = load_scenario("movierec_30day", SMALL)
    first_began, second_began = threading.Event(), threading.Event()

    def first_day(_):
        first_began.set()
        assert second_began.wait(120)

    def second_day(_):
        second_began.set()
        first.result()

    def second():
        assert first_began.wait(120)
        run(scenario, tmp_path / "second", on_day=second_day)

    run(scenario, tmp_path / "loads the libraries")
    with threadpool_limits(2):
        pass  # an open limit would keep other threads from changing it
    before = threadpool_info()
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(run, scenario, tmp_path / "first", on_day=first_day)
        pool.submit(second).result()
    assert threadpool_info() == before


def test_the_log_ignores_the_hosts_structlog_settings(tmp_path):
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    try:
        lines = (run_small(tmp_path) / "log.jsonl").read_text().splitlines()
    finally:
        structlog.reset_defaults()
    events = [json.loads(line)["event"] for line in lines]
    assert events == ["run_started", *["day_done"] * 10, "run_complete"]


def test_a_file_that_hides_the_storage_package_is_named(tmp_path):
    (tmp_path / "storage.py").touch()
    (tmp_path / "mine.py").write_text("import sim")
    result = subprocess.run([sys.executable, tmp_path / "mine.py"], capture_output=True, text=True)
    assert f"{tmp_path / 'storage.py'} hides poisonsim's own package" in result.stderr


def test_numpy_values_are_settings():
    plain = {"seed": 3, "site.alpha": 0.1, "attack.dry_run": True, "attack.method": "tca"}
    kinds = [np.int64, np.float32, np.array, np.str_]
    given = {key: kind(plain[key]) for key, kind in zip(plain, kinds, strict=True)}
    found, wanted = (load_scenario("movierec_30day", each).resolved() for each in (given, plain))
    assert json.dumps(found) == json.dumps(wanted)
    axes = {"sweep.seed": np.arange(2), "sweep.site.alpha": [np.float32(0.1), np.float64(1)]}
    assert (
        json.dumps(list(read_grid("movierec_30day", axes).axes.values())) == "[[0, 1], [0.1, 1.0]]"
    )


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (".5", 0.5),
        ("-.5e1", -5.0),
        ("2.", 2.0),
        ("[.1, 1., 1.5]", [0.1, 1.0, 1.5]),
        ('{c = .5, name = "a .5"}', {"c": 0.5, "name": "a .5"}),
        ("v1.py:A", "v1.py:A"),
    ],
)
def test_set_takes_a_number_with_a_bare_point(text, value):
    assert read_scenario({}, [f"key={text}"])[1] == {"key": value}
