-- One row per setting, defense and attack that adds rows, over complete runs.
WITH complete AS (
    SELECT variants.* FROM variants JOIN runs USING (run_id) WHERE scored AND status = 'complete'
), priced AS (
    SELECT * FROM target_scores SEMI JOIN complete USING (run_id) WHERE touches = 'rows'
), caught AS (
    SELECT setting, defense, attack, sum(removed) / sum(injected) AS poison_caught
    FROM priced LEFT JOIN (
        SELECT run_id, day, sum(1 - weight) AS removed, count(*) AS injected FROM poison GROUP BY ALL
    ) USING (run_id, day)
    GROUP BY ALL
), trials AS (
    SELECT setting, defense, (attack, seeds, day, target) AS trial FROM priced
), flagged AS (
    SELECT DISTINCT setting, defense, 'erases ' || outcome AS flag
    FROM complete JOIN outcome_weights USING (run_id) WHERE erased
    UNION ALL
    -- Its rows are then those of the few targets that were left.
    SELECT setting, defense, 'mostly free' FROM priced WHERE attack = 'best'
    GROUP BY setting, defense HAVING avg((outcome = 'free')::INT) > 0.5
    UNION ALL
    -- It has not met every attack on every target that another defense in its setting has.
    SELECT setting, defense, 'unpaired'
    FROM trials JOIN (SELECT setting, count(DISTINCT trial) AS every FROM trials GROUP BY ALL)
        USING (setting)
    GROUP BY setting, defense, every HAVING count(*) < every
), flags AS (
    SELECT setting, defense, string_agg(flag, ', ' ORDER BY flag) AS flags FROM flagged GROUP BY ALL
)
SELECT setting, defense, attack, targets, success_rate, median_rows, capped, poison_caught,
    honest_lost, reward_lost, learning_kept, gain, free, coalesce(flags, '') AS flags,
    success_rate_low, success_rate_high, median_rows_low, median_rows_high, gain_low, gain_high,
    honest_lost_low, honest_lost_high, reward_lost_low, reward_lost_high, learning_kept_low,
    learning_kept_high
FROM (SELECT DISTINCT setting, defense FROM complete)
LEFT JOIN (FROM caught JOIN pooled_attacks USING (setting, defense, attack)) USING (setting, defense)
LEFT JOIN defense_costs USING (setting, defense) LEFT JOIN flags USING (setting, defense)
ORDER BY setting, max(median_rows) FILTER (attack = 'best') OVER (PARTITION BY setting, defense) DESC,
    defense, attack = 'best', attack
