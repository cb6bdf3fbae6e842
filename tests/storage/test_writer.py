import numpy as np
import pyarrow.parquet as pq
import pytest

from storage.writer import RunWriter
from tests.small import column, records, run_small


def test_values_nulls_and_text_come_back_as_given(tmp_path):
    with RunWriter(tmp_path, {"seed": 2**63 - 1}) as writer:
        writer.add("arms", 2, arm=np.arange(2), label=["é'\"\n", ""], theta=np.eye(2) / 3)
        writer.add("arms", arm=2**40)
        writer.add("outcomes", 3, day=[1, 2, np.nan], success=[True, False, None])
        writer.end_day(1)
        writer.add("arms", arm=9)  # of a day that never ended
    assert records(tmp_path, "SELECT arm, label, theta FROM stored_arms") == [
        {"arm": 0, "label": "é'\"\n", "theta": [1 / 3, 0]},
        {"arm": 1, "label": "", "theta": [0, 1 / 3]},
        {"arm": 2**40, "label": None, "theta": None},
    ]
    outcomes = pq.read_table(tmp_path / "outcomes").to_pydict()
    assert (outcomes["day"], outcomes["success"]) == ([1, 2, None], [True, False, None])
    assert column(tmp_path, "SELECT seed FROM runs") == [2**63 - 1]


def test_an_unknown_column_is_refused(tmp_path):
    with pytest.raises(KeyError, match="colour"):
        RunWriter(tmp_path, {}).add("arms", colour=1)


def test_finished_days_do_not_pile_up_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("storage.writer.WAITING_BYTES", 1)
    with RunWriter(tmp_path, {}) as writer:
        for day in range(1, 21):
            writer.add("days", day=day)
            writer.end_day(day)
            assert len(list(tmp_path.glob("days/*.parquet"))) >= day - 2


def test_many_runs_are_queried_as_one(tmp_path):
    run_small(tmp_path / "a" / "run", {"attack.method": "none"})
    run_small(tmp_path / "b" / "run", {"days": 5})
    sql = """SELECT folder, attack, count(*) AS days, count(success) AS attacks
        FROM daily JOIN runs USING (run_id) GROUP BY ALL ORDER BY 1"""
    assert [tuple(row.values()) for row in records(tmp_path, sql)] == [
        ("a/run", "none", 10, 0),
        ("b/run", "oca", 5, 2),
    ]
