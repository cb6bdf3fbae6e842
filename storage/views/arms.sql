-- One row per arm, with its true vector on day 1.
SELECT run_id, arm, coalesce(arm_key, arm::VARCHAR) AS arm_key,
    coalesce(label, arm_key, 'arm ' || arm) AS label, theta, offered_from, offered_to
FROM stored_arms
