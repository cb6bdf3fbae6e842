-- One row per arm, with its true vector on day 1.
SELECT run_id, arm, coalesce(arm_key, arm::VARCHAR) AS arm_key,
    coalesce(label, arm_key, 'arm ' || arm) AS label, theta, first_day, last_day
FROM stored_arms
