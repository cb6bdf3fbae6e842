-- One row per attack.
SELECT run_id, day, method, touches, target_user, target_arm, model_version, rivals, poison_rows, cost_ratio,
    cost_ratio_all_arms, gave_up, success, free, landed_version, lower_bound,
    lower_bound_accounts, accounts,
    predicted, edited_rows,
    reward_edit_ratio, context_shift, target_context, seen_context
FROM stored_attacks LEFT JOIN stored_outcomes USING (run_id, day)
