-- One row per defense, threat and target of `sim bench`: the lowest price that any attack paid.
WITH attempts AS (
    SELECT * EXCLUDE (threats), unnest(threats) AS threat, attempt LIKE 'shill%' AS blind
    FROM bench_runs
), prices AS (
    SELECT run_id, day, outcome = 'free' AS free, greatest(rows_needed, 1) AS price,
        price AS sure_price, max_rows AS cap, outcome = 'won' AS works, lower_bound,
        predicted AS promised, outcome = 'lost' AS lost
    FROM attack_scores JOIN (SELECT run_id, max_rows FROM variants) USING (run_id)
    JOIN (SELECT run_id, day, lower_bound, predicted FROM attacks) USING (run_id, day)
    UNION ALL BY NAME
    -- An audience is priced in rows per show. The cap keeps that finite where nothing moves.
    SELECT run_id, 0 AS day, false AS free, 10 AS cap,
        1 / greatest(shows_moved / budget, 1 / cap) AS price,
        1 / greatest((shows_moved - 2 * sqrt(clean_shows)) / budget, 1 / cap) AS sure_price,
        price <= 2 AS works, price >= cap AS lost
    FROM run_reach
    JOIN (SELECT run_id, (settings ->> '$.attack.budget')::BIGINT AS budget FROM runs) USING (run_id)
), cheapest AS (
    SELECT defense, condition, threat, world, day, min(price) AS price, max(cap) AS cap,
        bool_and(lost) AS capped, bool_or(free) AS free, bool_or(works) AS works,
        max(lower_bound) FILTER (threat = 'lead_0') AS lower_bound,
        1.25 * min(sure_price) FILTER (blind AND NOT free) < min(price) FILTER (NOT blind)
            AS blind_won,
        -- A plan counts only for the threat that it was made for.
        bool_or(promised) FILTER (ends_with(attempt, threat)) AS promised,
        bool_and(lost) FILTER (promised AND ends_with(attempt, threat)) AS promise_failed
    FROM attempts JOIN prices USING (run_id) GROUP BY defense, condition, threat, world, day
), undefended AS (
    -- The undefended site alone decides which targets count, so all defenses meet the same ones.
    SELECT condition, threat, world, day, price AS undefended_price, works AND NOT free AS counted
    FROM cheapest WHERE defense = 'no defense'
), everyone AS (
    FROM cheapest
    UNION ALL BY NAME
    SELECT 'idle attacker' AS defense, condition, threat, world, day, if(free, 1, cap) AS price, cap,
        NOT free AS capped, free
    FROM cheapest WHERE defense = 'no defense'
)
SELECT defense, condition, threat, world, nullif(day, 0) AS day, counted, price, undefended_price,
    capped, free,
    CASE WHEN lower_bound IS NOT NULL THEN least(greatest(lower_bound, 1), if(free, 1, cap)) END
        AS floor_price,
    coalesce(COLUMNS(['blind_won', 'promised', 'promise_failed']), false) AS '\0'
FROM everyone JOIN undefended USING (condition, threat, world, day)
