-- One row per setting and defense: what the defense costs a site that nobody attacks.
WITH calm AS (
    -- A dry run never touches the site, so it is a run with no attacker. One per seed is enough.
    SELECT setting, variants.defense, seeds, sample, first_day,
        min(if(attacked, clean_run_id, run_id)) AS run_id
    FROM variants JOIN runs USING (run_id) WHERE scored AND status = 'complete' GROUP BY ALL
), earned AS (
    SELECT setting, defense, sample, sum((undefended_reward - reward) * visits) AS lost,
        nullif(abs(sum(undefended_reward * visits)), 0) AS whole,
        sum((reward - floor_reward) * visits) AS learnt,
        sum((undefended_reward - floor_reward) * visits) AS learnable
    FROM calm JOIN paired_days USING (run_id) WHERE day >= first_day GROUP BY ALL
), dropped AS (
    SELECT setting, defense, sample, sum(1 - weight) AS removed, nullif(count(weight), 0) AS weighed
    FROM calm JOIN visits USING (run_id) WHERE day >= first_day GROUP BY ALL
), pools AS (
    SELECT setting, defense, ratio_estimate(removed, weighed) AS honest,
        ratio_estimate(lost, whole) AS reward,
        if(sum(learnable) > 0, ratio_estimate(learnt, learnable), NULL) AS learning
    FROM earned JOIN dropped USING (setting, defense, sample) GROUP BY setting, defense
)
SELECT setting, defense, honest.mid AS honest_lost, low_end(honest, lowest := 0) AS honest_lost_low,
    high_end(honest, highest := 1) AS honest_lost_high,
    reward.mid AS reward_lost, low_end(reward) AS reward_lost_low, high_end(reward) AS reward_lost_high,
    learning.mid AS learning_kept, low_end(learning) AS learning_kept_low,
    high_end(learning) AS learning_kept_high
FROM pools
