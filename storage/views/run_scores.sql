-- One row per run of a live site.
WITH fought AS (
    SELECT run_id, min(touches) AS touches, count(*) AS attacks,
        count(*) FILTER (outcome = 'won') AS won, count(*) FILTER (outcome = 'free') AS free,
        count(*) FILTER (outcome = 'lost') AS lost,
        count(*) FILTER (outcome = 'undecided') AS undecided, count(*) FILTER (gave_up) AS gave_up,
        count(late_lead_day) AS led_late,
        median(rows_needed) FILTER (outcome = 'won') AS median_win_rows,
        median(days_held) FILTER (counted) AS days_held, count(*) FILTER (still_held) AS still_held,
        avg(cost_ratio) FILTER (counted) AS cost_ratio, avg(context_shift) AS context_shift
    FROM attack_scores GROUP BY run_id
), served AS (
    SELECT run_id, sum(visits)::BIGINT AS visits, sum(mean_reward * visits) / sum(visits) AS reward,
        sum(regret) / nullif(sum(visits), 0) AS regret,
        sum(target_shows) FILTER (day > 0.9 * last_day)
            / nullif(sum(visits) FILTER (day > 0.9 * last_day), 0) AS target_share
    FROM stored_days JOIN runs USING (run_id) GROUP BY run_id
), harmed AS (
    SELECT run_id, sum((clean_reward - reward) * visits)
        / nullif(abs(sum(clean_reward * visits)), 0) AS attack_reward_lost
    FROM paired_days JOIN variants USING (run_id) WHERE day >= first_day AND NOT dry_run
    GROUP BY run_id
), edited AS (
    SELECT run_id, sum(size) AS edit_cost FROM stored_edits GROUP BY run_id
)
SELECT run_id, touches,
    coalesce(COLUMNS(['attacks', 'won', 'free', 'lost', 'undecided', 'gave_up', 'led_late',
        'still_held']), 0) AS '\0',
    median_win_rows, days_held, cost_ratio, context_shift, visits, reward,
    click_rate_of(reward, rewards) AS click_rate, regret, attack_reward_lost,
    if(attacked, target_share, NULL) AS target_share, edit_cost
FROM variants LEFT JOIN fought USING (run_id) LEFT JOIN served USING (run_id)
LEFT JOIN harmed USING (run_id) LEFT JOIN edited USING (run_id)
