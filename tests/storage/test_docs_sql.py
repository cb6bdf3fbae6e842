import re

import pytest

from tests.small import column, records, run_small
from tests.test_docs import PAGES


def test_reward_lost_ignores_clean_runs_of_other_sites(tmp_path):
    clean = {"attack.method": "none"}
    runs = {"hit": {}, "clean": clean, "again": clean, "noisy": clean | {"world.noise": 0.5}}
    for name, changes in runs.items():
        run_small(tmp_path / name, changes)
    earned = "SELECT sum(expected_reward) FROM visits WHERE day >= 4"
    (hit,), (calm,) = (column(tmp_path / name, earned) for name in ("hit", "clean"))
    sql = re.search("## Reward lost.*?```sql(.*?)```", PAGES["sql.md"], re.DOTALL)[1]
    expected = {"folder": "hit", "reward_lost": calm - hit, "share_lost": 1 - hit / calm}
    assert records(tmp_path, sql) == [pytest.approx(expected)]
