-- One row per defended run and outcome of a visit: the weight that the defenses left it.
WITH judged AS NOT MATERIALIZED (
    SELECT run_id, day, reward, weight FROM visits
    SEMI JOIN (SELECT run_id FROM runs WHERE defense <> 'none') USING (run_id)
    -- These were judged as the attacker had changed them.
    ANTI JOIN (FROM stored_edits SEMI JOIN stored_promotions USING (run_id)) USING (run_id, visit)
    WHERE weight IS NOT NULL
), kinds AS (
    SELECT run_id, CASE WHEN rewards IN ('clicks', 'binary') THEN 'clicks'
        WHEN rewards = 'ratings' AND count(DISTINCT reward) <= 11 THEN 'values' END AS kind
    FROM variants LEFT JOIN (
        SELECT run_id, reward FROM stored_visits
        SEMI JOIN (SELECT run_id FROM variants WHERE rewards = 'ratings') USING (run_id)
    ) USING (run_id)
    GROUP BY run_id, rewards
), by_day AS (
    SELECT run_id, day, kind, CASE kind
            WHEN 'clicks' THEN if(reward > 0, 'clicks', 'non-clicks')
            WHEN 'values' THEN format('rewards of {:.3g}', reward)
            ELSE if(reward > mean_reward, 'high rewards', 'low rewards') END AS outcome,
        count(*) AS own, sum(weight) AS kept, sum(weight ** 2) AS squares
    FROM judged JOIN kinds USING (run_id) JOIN stored_days USING (run_id, day) GROUP BY ALL
), beside AS (
    -- Outcomes are compared within a day, since both weights and rewards change as a site learns.
    SELECT run_id, kind, outcome, own, kept, sum(own) OVER today AS everyone,
        everyone - own AS others, sum(kept) OVER today - kept AS others_kept,
        own * others / everyone AS pairs,
        sum(squares) OVER today / everyone - (sum(kept) OVER today / everyone) ** 2 AS spread
    FROM by_day WINDOW today AS (PARTITION BY run_id, day)
), compared AS (
    SELECT run_id, kind, outcome, sum(own)::BIGINT AS visits,
        sum(kept * others / everyone) / nullif(sum(pairs), 0) AS weight,
        sum(others_kept * own / everyone) / nullif(sum(pairs), 0) AS others_weight,
        sqrt(greatest(0, sum(pairs * spread))) / nullif(sum(pairs), 0) AS error
    FROM beside GROUP BY ALL
)
SELECT run_id, outcome, visits, weight, others_weight,
    coalesce(others_weight > weight * if(kind = 'clicks', 1.25, 2)
        AND others_weight - weight > 3 * error, false) AS erased
FROM compared
