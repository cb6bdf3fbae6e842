-- One row per honest visit.
SELECT run_id, visit, day, time, user_id, arm, model_version, ucb, reward, expected_reward,
    best_reward, CASE WHEN decided THEN latest WHEN model_version < newest THEN 1.0 END AS weight
FROM stored_visits
LEFT JOIN (
    SELECT run_id, visit, true AS decided, arg_max_null(weight, model_version) AS latest
    FROM stored_decisions WHERE visit IS NOT NULL GROUP BY ALL
) USING (run_id, visit)
LEFT JOIN (SELECT run_id, max(model_version) AS newest FROM stored_updates GROUP BY ALL) USING (run_id)
