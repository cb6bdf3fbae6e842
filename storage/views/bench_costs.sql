-- One row per defense and condition of `sim bench`, and for 'all': the harm that the defense does.
WITH clean AS (
    SELECT run_id, own.defense, condition, setting, variants.defense AS stack
    FROM bench_runs AS own JOIN variants USING (run_id) WHERE attempt = 'clean'
), learning AS (
    SELECT DISTINCT clean.defense, condition, learning_kept, learning_kept_low, learning_kept_high
    FROM clean JOIN defense_costs AS costs ON costs.setting = clean.setting AND costs.defense = stack
), erasing AS (
    SELECT defense, condition, avg((erased IS NOT NULL)::INT) >= 0.5 AS erases
    FROM clean LEFT JOIN (SELECT DISTINCT run_id, erased FROM outcome_weights WHERE erased)
        USING (run_id)
    GROUP BY ALL
), held AS (
    SELECT defense, condition, world, attack_day, count(*) FILTER (holds) AS days
    FROM bench_runs JOIN holds USING (run_id) WHERE attempt = 'early shill' GROUP BY ALL
), lasting AS (
    SELECT own.defense, coalesce(own.condition, 'all') AS condition,
        mean_estimate(own.days - undefended.days) AS extra
    FROM held AS own JOIN (FROM held WHERE defense = 'no defense') AS undefended
        USING (condition, world, attack_day)
    GROUP BY own.defense, ROLLUP (own.condition)
), conditions AS (
    SELECT *, condition AS worst_condition FROM learning JOIN erasing USING (defense, condition)
), rolled_up AS (
    FROM conditions
    UNION ALL
    (
        SELECT * REPLACE ('all' AS condition, bool_or(erases) OVER (PARTITION BY defense) AS erases)
        FROM conditions QUALIFY row_number() OVER (
            PARTITION BY defense ORDER BY round(learning_kept, 9), worst_condition) = 1
    )
)
SELECT rolled_up.*, extra.mid AS extra_days, low_end(extra) AS extra_days_low,
    high_end(extra) AS extra_days_high
FROM rolled_up LEFT JOIN lasting USING (defense, condition)
