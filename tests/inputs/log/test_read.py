import numpy as np
import pandas as pd
import polars as pl
import pytest

import sim
from sim.core.errors import InputError
from sim.inputs.log.read import read_interactions
from sim.inputs.settings import LogSettings

LOG = """item_id,click,user_id,x0,x1,country,position
b,True,ann,0.5,2,fr,1
a,False,,1.5,3,de,2
b,False,ann,2.5,4,,1
a,True,,3.5,5,fr,3
"""


def read(tmp_path, text=LOG, **settings):
    (tmp_path / "log.csv").write_text(text)
    return read_interactions(tmp_path / "log.csv", LogSettings(**settings), "--")


def test_usual_names_accounts_and_categories(tmp_path):
    log = read(tmp_path, one_hot="country")
    assert [log.arms.names[code] for code in log.arms.codes] == [*"baba"]
    assert log.rewards.tolist() == [1, 0, 0, 1]
    assert log.account_numbers().tolist() == [0, 1, 0, 2]
    assert log.contexts[:, 1:].tolist() == [[2, 0, 0, 1], [3, 0, 1, 0], [4, 1, 0, 0], [5, 0, 0, 1]]
    assert "Not used: 'position'." in log.note


def test_arm_and_reward_come_before_other_usual_names(tmp_path):
    log = read(tmp_path, "item_id,arm,click,reward,x\n1,a,0,0.5,0.5\n", features="x")
    assert (log.arms.names, log.rewards.tolist()) == (["a"], [0.5])


@pytest.mark.parametrize(
    "times",
    [
        ["2024-01-01", "2024-01-01 12:00"],
        ["2024-01-01T01:00:00+01:00", "2024-01-01 12:00:00.000Z"],
        ["1704067200", "1704110400"],
        ["1704067200000", "1704110400000"],
        pd.to_datetime(["2024-01-01 00:00", "2024-01-01 12:00"]),
        pd.to_datetime(["2024-01-01 01:00", "2024-01-01 13:00"]).tz_localize("Europe/Paris"),
    ],
)
def test_dates_become_days(times):
    frame = pd.DataFrame({"arm": "a", "reward": 1, "x": 0.5, "timestamp": times})
    log = read_interactions(frame, LogSettings(), "--")
    assert log.dated and np.allclose(log.times, [19_723, 19_723.5], rtol=0, atol=1e-6)


def test_an_unreadable_time_is_named(tmp_path):
    text = "arm,reward,x,date\n" + "a,1,0.5,2024-01-01\n" * 5 + "a,1,0.5,01/02/2024\n"
    log = read(tmp_path, text)
    assert log.times is None and "line 7: date is not" in log.note
    with pytest.raises(InputError, match="line 7: date is not"):
        read(tmp_path, text, time_column="date")


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (LOG.replace("position", "action"), {}, "more than one.*--arm-column"),
        (LOG, {"features": "x*,country"}, "'country' holds words.*--one-hot"),
        (LOG, {"account_column": "click"}, "different columns"),
        (LOG.partition("\n")[2], {}, "no header, set --columns"),
    ],
)
def test_refusals_name_the_option(tmp_path, text, settings, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, **settings)


def test_the_audit_takes_frames_and_targets_with_categories(tmp_path):
    (log := tmp_path / "log.csv").write_text(LOG)
    (listed := tmp_path / "targets.txt").write_text('a "[1, 2, 0, 0, 1]"\nb "[1, 2, 0, 1, 0]"')
    expected = sim.audit(log, listed, one_hot=["country"], target_columns="arm,context")
    targets = pl.DataFrame({"country": ["fr", "de"], "x1": 2, "x0": 1, "item_id": ["a", "b"]})
    for frame in (pd.read_csv(log), pl.read_csv(log), pl.read_csv(log).to_arrow()):
        assert sim.audit(frame, targets, features="x0, x1", one_hot="country").equals(expected)
    with pytest.raises(InputError, match="row 1: the log has no country 'it'"):
        sim.audit(log, targets.with_columns(country=pl.lit("it")), one_hot="country")
