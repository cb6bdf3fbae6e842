-- One row per defense, condition and threat of `sim bench`. 'all' pools conditions or threats.
WITH weighted AS (
    -- Every cell weighs the same, however many of its targets count.
    SELECT *, if(counted, 1 / sum(counted::INT) OVER (PARTITION BY defense, condition, threat), 0)
        AS weight
    FROM bench_trials
), worlds AS (
    SELECT defense, coalesce(condition, 'all') AS place, coalesce(threat, 'all') AS aim, world,
        nullif(sum(weight), 0) AS weights, count(*) FILTER (counted) AS targets, count(*) AS tried,
        sum(weight * ln(price / undefended_price)) FILTER (counted) AS log_gains,
        sum(weight * ln(price)) AS log_prices, count(floor_price) FILTER (counted) AS proven,
        sum(weight * ln(floor_price / undefended_price)) FILTER (counted) AS log_floors,
        count(*) FILTER (counted AND capped) AS at_cap, count(*) FILTER (free) AS free,
        count(*) FILTER (promised) AS promised, count(*) FILTER (promise_failed) AS failed,
        -- The threats with a lead share their targets.
        count(DISTINCT (condition, coalesce(day::VARCHAR, threat))) FILTER (threat <> 'launch')
            AS contests,
        count(DISTINCT (condition, coalesce(day::VARCHAR, threat))) FILTER (blind_won) AS upsets
    FROM weighted GROUP BY defense, world, CUBE (condition, threat)
), pools AS (
    SELECT defense, place AS condition, aim AS threat, ratio_estimate(log_gains, weights) AS log_gain,
        if(aim = 'all', NULL, exp(sum(log_prices) / sum(weights))) AS price,
        if(sum(proven) = sum(targets), ratio_estimate(log_floors, weights), NULL) AS log_floor,
        sum(targets)::BIGINT AS targets, sum(at_cap)::BIGINT AS at_cap,
        sum(free) / sum(tried) AS free_share,
        sum(failed) > 1 AND share_bound(sum(failed) / sum(promised), sum(promised), -1) > 0.1
            AS unpredicted,
        sum(upsets) > 1 AND share_bound(sum(upsets) / sum(contests), sum(contests), -1) > 0.1
            AS outdone
    FROM worlds GROUP BY defense, place, aim
), costs AS (
    SELECT * EXCLUDE (defense),
        unnest(if(defense = 'no defense', [defense, 'idle attacker'], [defense])) AS defense,
        if(condition = 'all', max(extra_days_low) OVER (PARTITION BY bench_costs.defense),
            extra_days_low) > 1 AS outlives
    FROM bench_costs
), flagged AS (
    -- The overall row also takes the doubts about any whole condition or threat.
    SELECT *, condition = 'all' AND threat = 'all' AS overall,
        unpredicted OR overall AND bool_or(unpredicted) FILTER ('all' IN (condition, threat))
            OVER own AS rehearsals_wrong,
        outdone OR overall AND bool_or(outdone) FILTER ('all' IN (condition, threat))
            OVER own AS blind_won
    FROM pools JOIN costs USING (defense, condition) WINDOW own AS (PARTITION BY defense)
)
SELECT defense, condition, threat, targets, exp(log_gain.mid) AS gain,
    exp(low_end(log_gain)) AS gain_low, exp(high_end(log_gain)) AS gain_high, at_cap, price,
    exp(log_floor.mid) AS floor, exp(low_end(log_floor)) AS floor_low,
    exp(high_end(log_floor)) AS floor_high, free_share, learning_kept, learning_kept_low,
    learning_kept_high, worst_condition, extra_days, extra_days_low, extra_days_high,
    concat_ws(', ', if(rehearsals_wrong, 'rehearsals wrong', NULL),
        if(blind_won, 'blind attack won', NULL), if(learning_kept < 0.5, 'stopped learning', NULL),
        if(erases, 'outcome erased', NULL), if(outlives, 'poison outlives', NULL),
        if(2 * at_cap > targets, 'mostly capped', NULL)) AS flags
FROM flagged ORDER BY defense, condition <> 'all', condition, threat <> 'all', threat
