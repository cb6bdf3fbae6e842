-- One row per fake row. Its day is that of the attack that it belongs to.
SELECT run_id, poison_id, day, step, account, arm, context, reward, model_version,
    CASE WHEN decided THEN latest ELSE 1.0 END AS weight
FROM stored_poison
LEFT JOIN (
    SELECT run_id, poison_id, true AS decided, arg_max_null(weight, model_version) AS latest
    FROM stored_decisions WHERE poison_id IS NOT NULL GROUP BY ALL
) USING (run_id, poison_id)
