-- One row per visit attack. `warning` names the precondition that does not hold.
SELECT run_id, method, target_arm, first_day, last_day, warning FROM stored_promotions
