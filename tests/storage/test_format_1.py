"""format_1/ is a generated run as release 0.1.0 wrote it. Every later release must open it."""

from pathlib import Path

import pytest

from storage.query import VIEWS
from tests.small import records

FOLDER = Path(__file__).with_name("format_1")
ROWS = {"runs": 1, "users": 12, "arms": 3, "visits": 100, "poison": 45, "attacks": 3, "holds": 6}
ROWS |= {"decisions": 108, "updates": 5, "daily": 5, "defense_scores": 2, "variants": 1}
ROWS |= {"attack_scores": 3, "target_scores": 6, "pooled_attacks": 2, "paired_days": 5}
ROWS |= {"run_scores": 1, "variant_scores": 1, "outcome_weights": 2}
ROWS |= {"arm_scores": 2, "budget_scores": 2, "daily_scores": 5}


@pytest.mark.parametrize("view", VIEWS)
def test_every_view_opens(view):
    assert len(records(FOLDER, f"FROM {view}")) == ROWS.get(view, 0)


@pytest.mark.parametrize(
    ("sql", "values"),
    [
        ("status, world, last_day FROM runs", ["complete", "generated (sphere shape)", 5]),
        ("settings ->> '$.defenses[0].kind', alpha FROM runs", ["duplicates", 2.358102]),
        ("min(user_id), sum(list_dot_product(context, context)) FROM users", [0, 12]),
        ("label, theta[1], theta[2] FROM arms WHERE arm = 0", ["arm 0", -0.798299, -0.602261]),
        ("sum(weight), sum(reward), sum(ucb) FROM visits", [67.9085, 55.9517, 162.506]),
        ("sum(weight), max(step) FROM poison", [7.10458, 42]),
        ("target_user, cost_ratio, success FROM attacks WHERE day = 4", [11, 0.829606, False]),
        ("poison_rows, success, landed_version FROM attacks WHERE day = 5", [0, True, 5]),
        ("ucb_margin, holds FROM holds WHERE attack_day = 3 AND day = 5", [0.0469479, True]),
        ("count(*), sum(factor) FROM decisions WHERE is_poison", [44, 6.10458]),
        ("sum(rows_offered)::INT, max(time) FROM updates", [145, 5]),
        ("sum(regret), sum(target_shows)::INT FROM daily", [16.2215, 28]),
    ],
)
def test_its_values_are_unchanged(sql, values):
    [row] = records(FOLDER, f"SELECT {sql}")
    near = [pytest.approx(one, rel=1e-5) if isinstance(one, float) else one for one in values]
    assert list(row.values()) == near
