"""A real scheduler and two workers on loopback, each in a folder of its own."""

import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import sim
from sim.studies.sweep import cluster
from sim.studies.sweep.cells import plan
from sim.studies.sweep.grid import read_grid
from tests.naive import sphere
from tests.small import column
from tests.studies.sweep.support import PLUGIN, TINY, eventually, results, tiny, waiting_worker

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
# Workers are denied every file of the project, as if it were on another machine.
NO_SHARED_DISK = """
import sys

def deny(event, arguments):
    if event == "open" and "private-project" in str(arguments[0]):
        raise PermissionError(arguments[0])

sys.addaudithook(deny)
"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    from distributed import Client

    processes = []

    def dask(*arguments):
        home = tmp_path_factory.mktemp(arguments[0])
        (home / "denial.py").write_text(NO_SHARED_DISK)
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK, "--preload=denial.py"]
        with (home / "log").open("w") as log:
            processes.append(subprocess.Popen(command, cwd=home, stdout=log, stderr=log))
        return home

    try:
        file = dask("scheduler", "--port=0", "--scheduler-file=found.json") / "found.json"
        eventually(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        for _ in range(2):
            dask("worker", address, "--nthreads=1", "--no-nanny", "--local-directory=.")
        with Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        yield address
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def project(tmp_path):
    home, rng = tmp_path / "private-project", np.random.default_rng(0)
    home.mkdir()
    (home / "moody.py").write_text(PLUGIN)
    (home / "floor.txt").write_text("-0.2")
    np.savez(home / "w.npz", users=sphere(rng, 50, 4), arms=sphere(rng, 6, 4))
    defense = {"kind": f"{home / 'moody.py'}:Moody", "path": home / "floor.txt"}
    return TINY | {
        "world": {"source": "vectors", "path": home / "w.npz"},
        "defenses": [defense | {"signals": str(tmp_path)}],
    }


def test_files_travel_and_results_are_those_of_lone_runs(address, project, tmp_path):
    out = tmp_path / "private-project" / "out"
    axes = {"seed": [1, 2, 3], "defenses.0.mood": ["calm", "raise"]}
    with pytest.raises(RuntimeError, match=r"(?s)3 of 6 runs failed.*a bad mood"):
        sim.sweep(project | {"sweep": axes}, out, scheduler=address)
    for seed in (1, 2, 3):
        sim.run(project, tmp_path / "alone" / str(seed), {"seed": seed})
    assert results(out) == results(tmp_path / "alone")
    settings = "SELECT settings FROM runs ORDER BY seed"
    assert column(out, settings) == column(tmp_path / "alone", settings)
    assert column(out, "SELECT min(weight) FROM visits") == [0]

    before = column(out, "SELECT run_id FROM runs")
    sim.sweep(project | {"sweep": {"seed": [1, 2, 3]}}, out, workers=1)
    assert column(out, "SELECT run_id FROM runs") == before


def test_other_code_or_changed_files_give_no_result(address, project, tmp_path):
    (batch,) = plan(read_grid(project | {"sweep": {"seed": [1]}}))
    (job,), folder = batch.jobs, tmp_path / "out"
    (tmp_path / "private-project" / "floor.txt").write_text("0.3")
    with closing(cluster.ClusterWorkers(address)) as workers:
        for wrong, cause in [
            (replace(job, product="other"), "another version of poisonsim"),
            (replace(job, packages={"json": "other"}), "another version of json"),
            (job, "floor.txt changed during the sweep"),
        ]:
            assert cause in workers.submit(wrong, batch.vectors(), folder).result().cause
    assert not folder.exists()


def test_a_killed_worker_loses_nothing(address, project, tmp_path):
    scenario = project | {"sweep": {"defenses.0.mood": ["wait"], "seed": [1, 2, 3]}}
    with ThreadPoolExecutor(1) as thread:
        sweep = thread.submit(sim.sweep, scenario, tmp_path / "out", scheduler=address)
        try:
            waiting_worker(tmp_path).kill()
        finally:
            (tmp_path / "go").touch()
        assert column(sweep.result(), "SELECT count(*) FROM visits GROUP BY run_id") == [150] * 3


def test_an_absent_scheduler_is_bad_input(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(sim.InputError, match="Cannot reach a Dask scheduler"):
            sim.sweep(tiny({"seed": [1]}), tmp_path, scheduler=address)
