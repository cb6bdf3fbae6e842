-- One row per trial and method of `sim reproduce`.
SELECT run_id, trial, method, target_only, poison_rows, cost_ratio, cost_ratio_all_arms,
    reward_edit_ratio, success, lower_bound
FROM stored_trials
