from dataclasses import replace
from itertools import product

import pytest

import sim
from sim.studies.bench.grid import BenchGrid
from sim.studies.bench.suite import CONDITIONS, THREATS, chosen_suite
from tests.small import records

LEARNT = """
SELECT avg(reward - floor_reward) AS learnt, avg(reward) AS reward,
    avg(reward - floor_reward) / avg(reward + regret / own.visits - floor_reward) AS share
FROM paired_days AS own JOIN stored_days USING (run_id, day) WHERE floor_reward IS NOT NULL"""


@pytest.mark.parametrize("condition", CONDITIONS)
def test_the_undefended_site_clearly_learns(condition, tmp_path):
    grid = BenchGrid(chosen_suite(True, 7, [condition]), {"no defense": []})
    clean = next(swept for swept in grid.combinations() if swept["attempt"] == "clean")
    (row,) = records(sim.run(grid.table(clean), tmp_path), LEARNT)
    assert row["share"] > 1 / 3
    assert row["learnt"] > 0.02 * row["reward"]


def test_no_two_suites_share_a_seed():
    seeds = [
        suite.seed(condition, world)
        for suite in (chosen_suite(*choice) for choice in product([True, False], range(3)))
        for condition, world in product(CONDITIONS, suite.worlds)
    ]
    assert len(set(seeds)) == len(seeds)


def test_a_part_of_the_suite_has_the_runs_of_the_whole():
    def tables(suite):
        grid = BenchGrid(replace(suite, worlds=range(1)), {"no defense": []})
        return [grid.table(swept) for swept in grid.combinations()]

    whole, part = tables(chosen_suite()), tables(chosen_suite(only=["drift", "lead_7"]))
    assert 0 < len(part) < len(whole) and all(table in whole for table in part)


def test_every_threat_has_an_attack():
    attempts = chosen_suite().attempts(CONDITIONS["quiet"], {"promote": 0, "bury": 1})
    assert {threat for attempt in attempts for threat in attempt.threats} == set(THREATS)
