-- One row per attack on an audience. `warning` names the precondition that does not hold.
SELECT run_id, method, coalesce(goal, 'promote') AS goal, target_arm, audience_users, first_day,
    last_day, warning
FROM stored_promotions
