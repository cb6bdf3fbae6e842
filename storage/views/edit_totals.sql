-- One row per run and kind of change that its attack made to honest values.
SELECT run_id, field, CASE WHEN field = 'arm' THEN 'swapped' WHEN field = 'context' THEN 'moved'
        WHEN fake_value < true_value THEN 'lowered' ELSE 'raised' END AS direction,
    arm = coalesce(promoted.target_arm, attack.target_arm) AS of_target, count(*) AS edits,
    sum(size) AS size, min(day) AS first_day, max(day) AS last_day
FROM stored_edits
LEFT JOIN (SELECT run_id, target_arm FROM stored_promotions) AS promoted USING (run_id)
LEFT JOIN (SELECT run_id, day, target_arm FROM stored_attacks) AS attack USING (run_id, day)
GROUP BY ALL
