-- One row per attack, with the figures that every score is made of.
WITH held AS (
    SELECT run_id, attack_day AS day, count(*) FILTER (holds) AS days_ahead,
        arg_max(holds, holds.day) AS ahead_at_last, min(holds.day) FILTER (holds) AS first_ahead
    FROM holds GROUP BY run_id, attack_day
), judged AS (
    SELECT run_id, day, gave_up, poison_rows, cost_ratio, context_shift, dry_run, max_rows,
        -- Release 0.1.0 logged neither `touches` nor `free`.
        coalesce(touches, CASE
            WHEN method = 'ra' OR max(edited_rows) OVER run > 0 THEN 'rewards'
            WHEN method = 'single_context' OR count(context_shift) OVER run > 0 THEN 'context'
            ELSE 'rows' END) AS touches,
        CASE WHEN success IS NULL THEN 'undecided' WHEN NOT success THEN 'lost'
            WHEN coalesce(free, poison_rows + edited_rows + coalesce(context_shift, 0) = 0)
            THEN 'free' ELSE 'won' END AS outcome,
        -- Wins are known sooner than failures, so where some attacks are open, the last ones all wait.
        success IS NOT NULL AND (bool_and(success IS NOT NULL) OVER run OR day <= settled) AS counted
    FROM attacks JOIN variants USING (run_id) JOIN (
        SELECT run_id, last_day - (settings ->> '$.attack.horizon_days')::INT AS settled FROM runs
    ) USING (run_id)
    WINDOW run AS (PARTITION BY run_id)
)
SELECT run_id, day, touches, outcome, counted, gave_up, poison_rows,
    CASE WHEN counted AND touches = 'rows' THEN
        CASE outcome WHEN 'won' THEN poison_rows WHEN 'lost' THEN max_rows END END AS rows_needed,
    if(gave_up, NULL, cost_ratio) AS cost_ratio, context_shift,
    if(outcome = 'won' AND NOT dry_run, days_ahead, NULL) AS days_held,
    if(outcome = 'won' AND NOT dry_run, ahead_at_last, NULL) AS still_held,
    if(outcome = 'lost', first_ahead, NULL) AS late_lead_day
FROM judged LEFT JOIN held USING (run_id, day)
