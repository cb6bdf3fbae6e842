-- One row per method of `sim reproduce`, with and without `target_only`, with 95% intervals.
WITH pools AS (
    SELECT method, target_only, count(*) AS trials, avg(success::INT) AS success_rate,
        mean_estimate(coalesce(reward_edit_ratio, cost_ratio_all_arms)) AS paper,
        mean_estimate(cost_ratio) AS printed, mean_estimate(poison_rows) AS added,
        mean_estimate(lower_bound) AS bound
    FROM trials GROUP BY method, target_only
)
SELECT method, target_only, trials, success_rate,
    share_bound(success_rate, trials, -1) AS success_rate_low,
    share_bound(success_rate, trials, 1) AS success_rate_high,
    paper.mid AS cost, low_end(paper, lowest := 0) AS cost_low, high_end(paper) AS cost_high,
    printed.mid AS cost_ratio, low_end(printed, lowest := 0) AS cost_ratio_low,
    high_end(printed) AS cost_ratio_high,
    added.mid AS poison_rows, low_end(added, lowest := 0) AS poison_rows_low,
    high_end(added) AS poison_rows_high,
    bound.mid AS lower_bound, low_end(bound, lowest := 0) AS lower_bound_low,
    high_end(bound) AS lower_bound_high
FROM pools
