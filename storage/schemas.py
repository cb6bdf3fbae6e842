"""The stored tables, as columns with DuckDB types. Every file also has `run_id`.

A table may gain a column within a format version: files that lack it read as NULL.
"""

from zlib import crc32

FORMAT_VERSION = 1


def _columns(**by_type: str) -> dict[str, str]:
    types = {
        "whole": "BIGINT",
        "real": "DOUBLE",
        "flag": "BOOLEAN",
        "text": "VARCHAR",
        "vector": "DOUBLE[]",
    }
    return {name: types[kind] for kind, names in by_type.items() for name in names.split()}


TABLES = {
    "users": _columns(whole="user_id", text="user_key", vector="context"),
    "arms": _columns(whole="arm offered_from offered_to", text="arm_key label", vector="theta"),
    "visits": _columns(
        whole="visit day user_id arm model_version",
        real="time ucb reward expected_reward best_reward",
    ),
    "poison": _columns(
        whole="poison_id day step arm account model_version", real="reward", vector="context"
    ),
    "edits": _columns(
        whole="day visit arm model_version", text="field", real="true_value fake_value size"
    ),
    "attacks": _columns(
        whole="day target_user target_arm model_version rivals poison_rows lower_bound edited_rows "
        "lower_bound_accounts "
        "accounts",
        text="method touches",
        real="cost_ratio cost_ratio_all_arms reward_edit_ratio context_shift",
        flag="gave_up predicted",
        vector="target_context seen_context",
    ),
    "promotions": _columns(
        whole="first_day last_day target_arm audience_users", text="method warning goal"
    ),
    "reach": _columns(
        whole="day arm audience_visits shows clean_shows", real="reward clean_reward"
    ),
    "outcomes": _columns(whole="day landed_version", flag="success free"),
    "holds": _columns(whole="attack_day day", real="ucb_margin"),
    "decisions": _columns(
        whole="day visit poison_id arm model_version position", text="defense", real="factor weight"
    ),
    "updates": _columns(whole="model_version day rows_offered rows_kept", real="time"),
    "days": _columns(
        whole="day visits target_shows",
        real="mean_reward mean_expected_reward regret random_reward frozen_reward",
    ),
    "trials": _columns(
        whole="trial poison_rows lower_bound",
        text="method",
        flag="target_only success",
        real="cost_ratio cost_ratio_all_arms reward_edit_ratio",
    ),
}

# Kept in the manifest, so that a reader knows which runs have the same columns.
SCHEMA_ID = f"{crc32(repr(TABLES).encode()):08x}"
