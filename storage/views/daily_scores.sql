-- One row per variant and day. Runs of over 400 days are taken in steps of several days.
WITH days AS (
    SELECT run_id, day, edit_cost, (SELECT ceil(max(last_day) / 400)::BIGINT FROM runs) AS step,
        sum(regret) OVER (PARTITION BY run_id ORDER BY day) AS regret_so_far
    FROM daily
), steps AS (
    SELECT run_id, day, max(day) OVER (PARTITION BY run_id, (day - 1) // step) AS step_end,
        edit_cost, regret_so_far, variant, sample, dry_run
    FROM days JOIN variants USING (run_id) WHERE scored
), samples AS (
    SELECT variant, step_end, sample, avg(reward) AS reward,
        avg(reward - clean_reward) FILTER (NOT dry_run) AS change,
        avg(regret_so_far) FILTER (day = step_end) AS regret, avg(picked_share) AS picked,
        avg(edit_cost) AS edit_cost, avg(shows / nullif(audience_visits, 0)) AS reached,
        avg(clean_shows / nullif(audience_visits, 0)) AS unattacked
    FROM steps JOIN paired_days USING (run_id, day) LEFT JOIN shares USING (run_id, day)
    LEFT JOIN (SELECT * EXCLUDE (reward, clean_reward) FROM reach) USING (run_id, day) GROUP BY ALL
), served AS (
    SELECT variant, step_end, count(*) AS samples, mean_estimate(reward) AS earned,
        mean_estimate(change) AS changed, mean_estimate(regret) AS missed,
        mean_estimate(picked) AS share, mean_estimate(edit_cost) AS edited,
        avg(reached) AS audience_share, avg(unattacked) AS clean_share
    FROM samples GROUP BY variant, step_end
), fought AS (
    SELECT variant, step_end, count(*) FILTER (counted) AS targets,
        avg((outcome <> 'lost')::INT) FILTER (counted) AS success_rate,
        median(rows_needed) AS median_rows,
        2 * count(rows_needed) FILTER (outcome = 'lost') >= nullif(count(rows_needed), 0) AS capped,
        avg(cost_ratio) FILTER (counted) AS cost_ratio
    FROM steps JOIN attack_scores USING (run_id, day) GROUP BY ALL
)
SELECT variant, step_end AS day, samples, targets, success_rate, median_rows, capped, cost_ratio,
    earned.mid AS reward, low_end(earned) AS reward_low, high_end(earned) AS reward_high,
    changed.mid AS reward_change, low_end(changed) AS reward_change_low,
    high_end(changed) AS reward_change_high,
    missed.mid AS total_regret, low_end(missed, lowest := 0) AS total_regret_low,
    high_end(missed) AS total_regret_high,
    share.mid AS picked_share, low_end(share, lowest := 0) AS picked_share_low,
    high_end(share, highest := 1) AS picked_share_high,
    edited.mid AS edit_cost, low_end(edited, lowest := 0) AS edit_cost_low,
    high_end(edited) AS edit_cost_high, audience_share, clean_share
FROM served LEFT JOIN fought USING (variant, step_end)
